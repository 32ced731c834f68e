//! Moves filters toward the inputs, keeps a join's right side small, and finds which columns each node needs.
//!
//! None of it depends on the memory or the engine, and none changes a result.

use std::collections::BTreeSet;

use super::node::{Filter, Node, Nodes, Operator, ids};
use super::program::{Action, CallKind, Sink};
use super::sources::Place;
use mrhost_tables::join::{Join, Kind};
use mrhost_tables::order::Order;
use mrhost_tables::{Column, Id};

/// A join's right side is thinned where it seems so many times as large as the left.
const LOPSIDED: f64 = 5.0;

impl Nodes {
    /// With `keeps_calls`, a function's stage has all columns, so that no later step can change what a work folder keeps.
    pub fn optimize(&mut self, keeps_calls: bool) {
        self.count_takers();
        (0..self.all.len()).rev().for_each(|node| self.push_filters(node));
        let sizes = self.estimate_sizes();
        let mut order_matters = vec![false; self.all.len()];
        for taken in &self.taken {
            order_matters[taken.node] = true;
            if let Sink::Records { columns, .. } = &taken.sink {
                self.all[taken.node].needed.extend(ids(columns));
            }
        }
        for index in (0..self.all.len()).rev() {
            let node = &mut self.all[index];
            if node.takers == 0 {
                continue;
            }
            if keeps_calls && let Operator::Narrow(Action::Call(call)) = &node.operator {
                node.needed.extend(&call.at_hand);
                node.needed.extend(ids(&call.results));
            }
            if !order_matters[index] {
                node.forget_order(&sizes);
            }
            self.thin_right_side(index, &sizes);
            let node = &mut self.all[index];
            let needs = node.settle(&self.columns);
            let orders = node.orders_needed(order_matters[index]);
            for ((from, needs), matters) in node.from.clone().into_iter().zip(needs).zip(orders) {
                self.all[from].needed.extend(needs);
                order_matters[from] |= matters;
            }
        }
    }

    /// Where a join has a far larger right side, a semi join first drops the rows of that which match nothing.
    fn thin_right_side(&mut self, index: usize, sizes: &[f64]) {
        let Node { operator: Operator::Join(join, _), from, .. } = &self.all[index] else { return };
        let (left, right) = (from[0], from[1]);
        let is_place = matches!(self.all[right].operator, Operator::Narrow(Action::Pass));
        if !(is_place && sizes[right].is_finite() && LOPSIDED * sizes[left] < sizes[right]) {
            return;
        }
        let mirrored = Join {
            kind: Kind::Semi,
            left_keys: join.right_keys.clone(),
            right_keys: join.left_keys.clone(),
            nulls_match: join.nulls_match,
            left: Vec::new(),
            right: Vec::new(),
        };
        self.all[left].takers += 1;
        let place = &mut self.all[right];
        place.operator = Operator::Join(mirrored.into(), BTreeSet::new());
        place.from.push(left);
        place.label = Some("keep the rows that the left side can match".into());
    }

    fn count_takers(&mut self) {
        self.taken.iter().for_each(|taken| self.all[taken.node].takers += 1);
        for index in (0..self.all.len()).rev() {
            if self.all[index].takers > 0 {
                self.all[index].from.clone().into_iter().for_each(|from| self.all[from].takers += 1);
            }
        }
    }

    fn push_filters(&mut self, index: usize) {
        for filter in std::mem::take(&mut self.all[index].filters) {
            let node = &self.all[index];
            let below = node.filter_below(&filter);
            let from = node.from.clone();
            if node.takers == 0
                || below.is_empty()
                || below.iter().any(|(side, _)| self.all[from[*side]].takers > 1)
            {
                self.all[index].filters.push(filter);
            } else {
                below.into_iter().for_each(|(side, moved)| self.all[from[side]].filters.push(moved));
            }
        }
    }

    /// A rough guess at each node's bytes, from those of the files.
    fn estimate_sizes(&self) -> Vec<f64> {
        let mut sizes: Vec<f64> = Vec::new();
        for node in &self.all {
            let largest = node.from.iter().map(|&from| sizes[from]).fold(0.0, f64::max);
            let size = match &node.operator {
                Operator::Source(source) if let Place::Files { bytes, .. } = source.place => bytes as f64,
                Operator::Source(_) => f64::INFINITY,
                Operator::Join(join, _) if matches!(join.kind, Kind::Semi | Kind::Anti) => {
                    sizes[node.from[0]]
                }
                Operator::Aggregate(_) | Operator::Narrow(Action::Filter(_)) => largest / 2.0,
                Operator::Order(Order { group: Some(group), most: Some(rows), .. }) if group.is_empty() => {
                    largest.min(100.0 * *rows as f64)
                }
                _ => largest,
            };
            sizes.push(size * 0.4f64.powi(node.filters.len().min(8) as i32));
        }
        sizes
    }
}

impl Node {
    /// The sides on which a filter could run before this node, each with the filter as it would be there.
    fn filter_below(&self, filter: &Filter) -> Vec<(usize, Filter)> {
        let inputs = ids(&filter.formula.inputs);
        let on = |sides: &[usize]| sides.iter().map(|&side| (side, filter.clone())).collect();
        match &self.operator {
            _ if inputs.is_empty() => Vec::new(),
            Operator::Narrow(Action::Convert(pairs)) => {
                let mut moved = filter.clone();
                for input in &mut moved.formula.inputs {
                    match pairs.iter().find(|(_, to)| to.id == input.id) {
                        Some((Some(from), to)) if from.held() == to.held() => input.id = from.id,
                        Some(_) => return Vec::new(),
                        None => {}
                    }
                }
                vec![(0, moved)]
            }
            // These count rows, or would let the job's own code see others.
            Operator::Narrow(Action::Number(..) | Action::Sample { .. } | Action::Call(_)) => Vec::new(),
            Operator::Narrow(action) if inputs.is_disjoint(&ids(action.makes())) => on(&[0]),
            Operator::Union => on(&[0, 1]),
            Operator::Join(_, right) if inputs.is_disjoint(right) => on(&[0]),
            Operator::Join(join, right) if join.kind == Kind::Inner && inputs.is_subset(right) => on(&[1]),
            Operator::Aggregate(aggregation) if inputs.is_subset(&ids(&aggregation.keys)) => on(&[0]),
            Operator::Order(Order { most: None, .. }) => on(&[0]),
            _ => Vec::new(),
        }
    }

    /// For a node whose takers do not care about the order of its rows.
    fn forget_order(&mut self, sizes: &[f64]) {
        match &mut self.operator {
            Operator::Order(Order { most: None, .. }) => {
                self.operator = Operator::Narrow(Action::Pass);
                self.label = None;
            }
            Operator::Join(join, _)
                if join.kind == Kind::Inner && sizes[self.from[0]] < sizes[self.from[1]] =>
            {
                std::mem::swap(&mut join.left_keys, &mut join.right_keys);
                self.from.reverse();
                self.is_swapped = true;
            }
            _ => {}
        }
    }

    /// Leaves out what no taker needs, and returns the columns that it needs of each side.
    fn settle(&mut self, columns: &[Column]) -> Vec<BTreeSet<Id>> {
        let made = self.made();
        let listed =
            |ids: BTreeSet<Id>| ids.into_iter().map(|id| columns[id as usize].clone()).collect::<Vec<_>>();
        match &mut self.operator {
            Operator::Source(_) => Vec::new(),
            Operator::Narrow(Action::Call(call)) if !matches!(call.kind, CallKind::Column) => {
                vec![ids(&call.inputs)]
            }
            Operator::Narrow(action) => {
                match action {
                    Action::Convert(pairs) => pairs.retain(|(_, to)| made.contains(&to.id)),
                    Action::Compute(_, column) | Action::Number(column, _) if !made.contains(&column.id) => {
                        *action = Action::Pass;
                        self.label = None;
                    }
                    _ => {}
                }
                vec![&(&made - &ids(action.makes())) | &ids(action.needs())]
            }
            Operator::Union => vec![made.clone(), made],
            Operator::Join(join, right) => {
                (join.left, join.right) = (listed(&made - right), listed(&made & right));
                if self.is_swapped {
                    std::mem::swap(&mut join.left, &mut join.right);
                }
                vec![
                    ids(join.left.iter().chain(&join.left_keys)),
                    ids(join.right.iter().chain(&join.right_keys)),
                ]
            }
            Operator::Aggregate(aggregation) => vec![ids(aggregation.needs())],
            Operator::Order(order) => {
                order.columns = listed(made);
                vec![ids(order.needs())]
            }
            Operator::Groups(order, call) => {
                order.columns = listed(ids(call.inputs.iter().chain(order.group.iter().flatten())));
                vec![ids(order.needs())]
            }
        }
    }

    /// For each side, whether the order of its rows can show, given whether that of this node's `matters`.
    fn orders_needed(&self, matters: bool) -> [bool; 2] {
        match &self.operator {
            Operator::Aggregate(aggregation) => {
                [aggregation.aggregates.iter().any(|one| one.kind.depends_on_order()); 2]
            }
            Operator::Join(join, _) => [matters, matters && matches!(join.kind, Kind::Inner | Kind::Left)],
            Operator::Narrow(Action::Number(..) | Action::Sample { .. } | Action::Call(_)) => [true; 2],
            Operator::Order(_) | Operator::Groups(..) => [true; 2],
            Operator::Source(_) | Operator::Narrow(_) | Operator::Union => [matters; 2],
        }
    }
}
