//! Puts a keyed stage together for a cluster, from the halves in `exec::spread`.

use std::rc::Rc;
use std::sync::Arc;

use super::{Exchange, KeyBy, Keyed};
use crate::Error;
use crate::checkpoint::Storable;
use crate::cluster::Team;
use crate::exec::durable::{ArmStage, Kept, Sent};
use crate::exec::spread::{ByOwner, ByRow, Crossing, Receiving, Sending, Ticketing};
use crate::exec::{Downstream, Nature, Order, Run};
use crate::operator::{Key, Operator};

impl<B, K, O> Keyed<B, K, O> {
    fn half<C, P>(&self, key_by: C, operator: P) -> Keyed<C, K, P> {
        Keyed {
            key_by,
            operator,
            show_key: self.show_key,
            needs_moving_time: self.needs_moving_time,
            label: self.label,
            reads: self.reads,
        }
    }
}

impl<T, K: Key + Storable, B: KeyBy<T, Key = K>, O> ArmStage<T, Sent> for Keyed<B, K, O>
where
    O: Operator<K, Record = B::Record, Saved: Storable, In: Storable, Part: Storable>,
{
    fn attach_armed<D: Downstream<O::Out>>(
        self,
        input: &Nature,
        down: D,
        run: &Rc<Run>,
    ) -> Result<impl Downstream<T> + use<T, K, B, O, D>, Error> {
        let (index, processes) = (run.team().index, run.team().processes);
        let (frame, operator) = (self.half((), ()), Arc::new(self.operator));
        let has_whole_chunks = input.order == Order::Chunks;
        let passes_watermarks = down.appetite().watermarks;

        let is_ours = move |key: &K| Team::owner_of(key, processes) == index;
        let receiving = frame.half(ByRow, Receiving(Arc::clone(&operator)));
        let receiving = receiving.resume(input, Ticketing::new(down, run), run, is_ours)?;

        let route = ByOwner {
            operator: Arc::clone(&operator),
            passes_watermarks,
            has_whole_chunks,
            keep_position: |stage: &mut Kept<Exchange<_, _, _, _>>, position| {
                stage.inner.position = position
            },
        };
        let crossing = Crossing::new(route, receiving.inner.position, input, receiving, run)?;

        let sending = Sending {
            operator,
            has_whole_chunks,
        };
        frame.half(self.key_by, sending).start(input, crossing, run)
    }
}
