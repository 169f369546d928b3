//! What `pipeline!(source | map | key_by(id) | window(tumbling 5s) | aggregate(Avg))` expands to.
fn headline() -> impl TimedPipeline {
    match (source,) {
        (source_0,) => {
            use ::fuseline::__private as __fuseline;
            let (pipeline, ty, time) = __fuseline::Ty::of(&source_0)
                .head()
                .open(source_0);
            let input = ty;
            let (rows_0, ty) = ty.rows();
            let (map_1, ty) = ty
                .map({
                    let function = map;
                    move |argument_0| function(argument_0)
                });
            let (event_time_2, event_time, time) = ty.with(&time).implied_time();
            let (ty, time) = __fuseline::need::Time::check(ty.with(&time))
                .pass((ty, time));
            let body = {
                use __fuseline::body::*;
                struct Stages<F0, F1, F2>(F0, F1, F2);
                impl<T0, T1, T2, F0, F1, F2> Body<T0> for Stages<F0, F1, F2>
                where
                    F0: Fn(T0) -> Result<T1, Reject> + Send + Sync,
                    F1: Fn(T1) -> T2 + Send + Sync,
                    F2: ReadTime<T2> + Send + Sync,
                {
                    type Out = T2;
                    type Scratch = ();
                    #[inline(always)]
                    fn push(
                        &self,
                        (): &mut Self::Scratch,
                        marks: &mut Marks,
                        record: T0,
                        meta: Meta<'_>,
                        out: &mut impl Push<Self::Out>,
                    ) -> Flow {
                        let Self(rows_0, map_1, event_time_2) = self;
                        let record = rows_0(record)
                            .map_err(|bad| bad.raise("the source", meta.origin))?;
                        let record = map_1(record);
                        let meta = event_time_2
                            .stamp_unless_timed(&record, meta, marks)
                            .map_err(|bad| {
                                bad.raise("an `event_time` stage", meta.origin)
                            })?;
                        out.record(record, meta)?;
                        marks.after(meta, out)?;
                        Ok(())
                    }
                    fn check(&self) -> Result<(), Error> {
                        self.2.check()
                    }
                }
                Stages(rows_0, map_1, event_time_2)
            };
            let stage = __fuseline::Fused {
                body,
                event_time,
                label: if event_time.is_some() {
                    "map | event_time(the marked field)"
                } else {
                    "map"
                },
            };
            let (pipeline, ty) = input
                .with(&stage)
                .pass((__fuseline::Then(pipeline, stage), ty));
            let keying = ty
                .keyed({
                    let select = __fuseline::Lends.bind(ty, |record| &record.id);
                    let (key_by, key) = select.result().key_by(select);
                    __fuseline::need::Key::check(key).pass((key_by, key))
                });
            let (key, records) = (keying.key, keying.record);
            let stage = __fuseline::Keyed {
                operator: {
                    let reducer = {
                        let reducer = __fuseline::Aggregation::new(
                            records.phantom(),
                            {
                                let column = __fuseline::Draft::new(records.phantom(), Avg)
                                    .bare()
                                    .carry()
                                    .adapt()
                                    .specialize()
                                    .column();
                                __fuseline::need::Aggregate::check(
                                        __fuseline::Ty::of(&column).and(records),
                                    )
                                    .pass(column)
                            },
                            |value| value,
                        );
                        __fuseline::need::Carried::check(records.with(&reducer))
                            .pass(reducer)
                    };
                    let function = __fuseline::Plain;
                    let rules = key
                        .rules(
                            reducer,
                            __fuseline::AtEnd,
                            function,
                            __fuseline::FailOnLate,
                            __fuseline::Duration::ZERO,
                        );
                    __fuseline::Aligned {
                        grid: __fuseline::Tumbling::new(
                            __fuseline::Literal::<5000000000>,
                            __fuseline::Literal::<0>,
                        ),
                        rules,
                    }
                },
                show_key: key.show(),
                key_by: keying.key_by,
                needs_moving_time: ::core::option::Option::None,
                label: "key_by(id) | window(tumbling 5s) | aggregate(Avg)",
                reads: "what `Avg` reads",
            };
            let (pipeline, ty) = __fuseline::need::Stage::check(ty.with(&stage))
                .then(pipeline, stage);
            time.mark(pipeline)
        }
    }
}
