//! Reducers of integers with the classic mistakes, for `mrhost check` to find.

use mrhost_sdk::prelude::*;

struct Mistaken {
    how: String,
    groups: i64,
}

impl Setup for Mistaken {
    const PARAMETERS: &[Parameter] = &[Parameter::text("how", "average, count or rank")];

    fn setup() -> Result<Self> {
        Ok(Self { how: task::parameter("how")?, groups: 0 })
    }
}

impl Reducer for Mistaken {
    type Key<'a> = i64;
    type Value<'a> = i64;
    type OutputKey<'a> = i64;
    type OutputValue<'a> = i64;
    const COMBINES: bool = true;
    const STATELESS: bool = true;

    fn reduce(&mut self, key: i64, values: Values<Self>, out: &mut ReduceOutput<Self>) -> Result<()> {
        let (sum, count) = values.fold((0, 0), |(sum, count), value| (sum + value, count + 1));
        self.groups += 1;
        let answer = match &*self.how {
            "average" => sum / count,
            "count" => count,
            _ => self.groups,
        };
        out.emit(key, answer);
        Ok(())
    }
}

export!(reducer: Mistaken);
