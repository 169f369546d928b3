use std::hash::{BuildHasher, Hash};
use std::sync::LazyLock;

use foldhash::fast::{FixedState, RandomState};

static RANDOM: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// Hashes keys. The seeds are random, and the same throughout the process, so that one hash serves
/// to choose a partition and to search any table. Nothing is ever read in order of hash.
#[derive(Clone)]
pub(crate) struct Hasher(FixedState);

impl Default for Hasher {
    fn default() -> Self {
        Self(FixedState::with_seed(RANDOM.hash_one(0)))
    }
}

impl Hasher {
    #[inline(always)]
    pub(crate) fn hash_one<K: Hash>(&self, key: &K) -> u64 {
        // One random word, which a loop can keep at hand, is enough for a key of one word. Longer
        // keys could be chosen to cancel the constants of `FixedState`. A pointer has a niche.
        let is_one_word = const {
            let may_be_pointer =
                size_of::<K>() == size_of::<usize>() && size_of::<Option<K>>() == size_of::<K>();
            size_of::<K>() <= 8 && !may_be_pointer
        };
        if is_one_word {
            self.0.hash_one(key)
        } else {
            RANDOM.hash_one(key)
        }
    }
}
