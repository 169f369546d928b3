//! Sorting, grouping and filtering, in time that does not depend on branch prediction.

const MOST_BITS: u32 = 11;
/// Fewer items are sorted faster by comparison.
const FEWEST: usize = 128;

/// Sorts pairs stably by their first. Generic code calls this, and does not compile a sort for each type.
pub(crate) fn sort_pairs(items: &mut Vec<(u64, usize)>) {
    let word = |item: &(u64, usize)| item.0;
    if items.is_sorted_by_key(word) {
        return;
    }
    if items.len() < FEWEST {
        return items.sort_by_key(word);
    }
    let least = items.iter().map(word).min().unwrap_or(0);
    let varying = items
        .iter()
        .fold(0, |bits, item| bits | (word(item) - least));

    let (low, high) = (varying.trailing_zeros(), varying.ilog2() + 1);
    let passes = (high - low).div_ceil(MOST_BITS.min(items.len().ilog2()));
    let bits = (high - low).div_ceil(passes);
    let scratch = &mut vec![(0, 0); items.len()];
    let mut places = [0; 1 << MOST_BITS];
    for shift in (low..high).step_by(bits as usize) {
        let digit = |item: &(u64, usize)| {
            ((word(item) - least) >> shift) as usize & ((1 << bits) - 1) & ((1 << MOST_BITS) - 1)
        };
        places[..1 << bits].fill(0_usize);
        items.iter().for_each(|item| places[digit(item)] += 1);
        places[..1 << bits]
            .iter_mut()
            .fold(0, |start, count| start + std::mem::replace(count, start));
        for item in items.iter() {
            let place = &mut places[digit(item)];
            scratch[*place] = *item;
            *place += 1;
        }
        std::mem::swap(items, scratch);
    }
}

/// The items in order of `word`, stably.
pub(crate) fn in_order_of<T>(items: Vec<T>, word: impl Fn(&T) -> u64) -> impl Iterator<Item = T> {
    let mut order = Vec::from_iter(items.iter().map(word).zip(0..));
    sort_pairs(&mut order);
    let mut items = Vec::from_iter(items.into_iter().map(Some));
    order
        .into_iter()
        .filter_map(move |(_, place)| items[place].take())
}

/// Fills `kept` with the items that come with `true`. It does not branch on that, which could not be predicted.
#[inline(always)]
pub(crate) fn keep_where<T: Copy + Default>(
    kept: &mut Vec<T>,
    items: impl ExactSizeIterator<Item = (T, bool)>,
) {
    kept.resize(items.len(), T::default());
    let (places, mut len) = (&mut kept[..], 0);
    for (item, is_kept) in items {
        places[len] = item;
        len += usize::from(is_kept);
    }
    kept.truncate(len);
}

/// Room to group values by small numbers.
pub(crate) struct Groups<T> {
    ends: Vec<u32>,
    values: Vec<Option<T>>,
}

impl<T> Default for Groups<T> {
    fn default() -> Self {
        Self {
            ends: Vec::new(),
            values: Vec::new(),
        }
    }
}

impl<T> Groups<T> {
    /// Empties `items`, and gives the values of each number below `count` in turn, in their order.
    #[inline]
    pub(crate) fn of(
        &mut self,
        items: &mut Vec<(u32, T)>,
        count: usize,
    ) -> impl Iterator<Item = impl Iterator<Item = T>> {
        self.ends.clear();
        self.ends.resize(count, 0);
        self.values
            .resize_with(self.values.len().max(items.len()), || None);
        let (ends, mut values) = (&mut self.ends[..], &mut self.values[..]);
        items
            .iter()
            .for_each(|(number, _)| ends[*number as usize] += 1);
        ends.iter_mut()
            .fold(0, |start, len| start + std::mem::replace(len, start));
        for (number, value) in items.drain(..) {
            let end = &mut ends[number as usize];
            values[*end as usize] = Some(value);
            *end += 1;
        }
        let mut start = 0;
        let lens = ends
            .iter()
            .map(move |&end| (end - std::mem::replace(&mut start, end)) as usize);
        lens.map_while(move |len| values.split_off_mut(..len))
            .map(|group| group.iter_mut().filter_map(Option::take))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn agrees_with_a_stable_sort() {
        for (len, bits, shift) in [
            (50, 64, 0),
            (200, 3, 61),
            (5000, 64, 0),
            (5000, 27, 6),
            (300, 1, 0),
        ] {
            let word =
                |index: u64| index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - bits) << shift;
            let mut items = Vec::from_iter((0..len).map(|index| (word(index), index as usize)));
            let mut expected = items.clone();
            expected.sort();
            super::sort_pairs(&mut items);
            assert_eq!(items, expected);
        }
    }
}
