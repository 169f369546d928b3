use std::sync::Arc;

use crate::Timestamp;
use crate::cluster::{Tickets, Turn, ticket};
use crate::exec::{Appetite, Downstream, Run, Signal};
use crate::flow::{Flow, Meta, Push};
use crate::place::Origin;

/// Takes the turns off the results, and gives out tickets for them if they are to cross again.
pub(crate) struct Ticketing<P> {
    tickets: Option<Arc<Tickets>>,
    out: P,
}

impl<P> Ticketing<P> {
    pub(crate) fn new(out: P, run: &Run) -> Self {
        let tickets = run
            .team()
            .has_crossing
            .get()
            .then(|| Arc::clone(&run.team().tickets));
        Self { tickets, out }
    }
}

impl<T, P: Push<T>> Push<(Turn, T)> for Ticketing<P> {
    #[inline]
    fn record(&mut self, (turn, result): (Turn, T), meta: Meta<'_>) -> Flow {
        let origin = ticket(self.tickets.as_deref(), turn, meta.origin);
        self.out.record(result, Meta { origin, ..meta })
    }

    #[inline]
    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow {
        let origin = ticket(self.tickets.as_deref(), Turn::of(watermark), origin);
        self.out.watermark(watermark, origin)
    }

    fn start(&mut self) {
        self.out.start();
    }

    fn seal(&mut self, records: usize) {
        self.out.seal(records);
    }
}

impl<T, D: Downstream<T>> Downstream<(Turn, T)> for Ticketing<D> {
    type Piece = Ticketing<D::Piece>;

    fn piece(&mut self) -> Self::Piece {
        Ticketing {
            tickets: self.tickets.clone(),
            out: self.out.piece(),
        }
    }

    fn absorb(&mut self, piece: Self::Piece) -> Flow {
        self.out.absorb(piece.out)
    }

    fn signal(&mut self, signal: &mut Signal) -> Flow {
        self.out.signal(signal)
    }

    fn appetite(&self) -> Appetite {
        self.out.appetite()
    }
}
