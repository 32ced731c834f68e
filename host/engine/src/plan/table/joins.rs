//! Binds the steps that take two tables.

use arrow::datatypes::Field;

use super::bind::{Binder, Table};
use super::node::{Operator, ids};
use super::program::Action;
use mrhost_base::error::{Result, error, excerpt, fail, nearest};
use mrhost_formats::columns::{unite, unite_by_name};
use mrhost_guests::guest::steps::How;
use mrhost_tables::join::{Join, Kind};
use mrhost_tables::{Column, find, show_type};

impl Binder<'_> {
    pub(super) fn union(&mut self, one: Table, other: Table) -> Result<Table> {
        for (has, lacks) in [(&one, &other), (&other, &one)] {
            let names = || lacks.columns.iter().map(Column::name);
            if let Some(only) = has.columns.iter().find(|column| names().all(|name| name != column.name())) {
                fail!(
                    Call,
                    "only one side has the column `{}`; {}",
                    excerpt(only.name()),
                    nearest(only.name(), names())
                );
            }
        }
        self.union_by_name(one, other)
    }

    /// What either side lacks is null.
    pub(super) fn union_by_name(&mut self, mut one: Table, mut other: Table) -> Result<Table> {
        let fields =
            |table: &Table| table.columns.iter().map(|column| column.field.clone()).collect::<Vec<_>>();
        let united = unite_by_name(&fields(&one), &fields(&other))
            .map_err(|why| error!(Call, "the sides do not fit: {why}"))?;
        let columns: Vec<Column> = united.into_iter().map(|field| self.column(field)).collect();
        for side in [&mut one, &mut other] {
            let own = |to: &Column| side.columns.iter().find(|column| column.name() == to.name()).cloned();
            let pairs = columns.iter().map(|to| (own(to), to.clone())).collect();
            self.narrow(side, Action::Convert(pairs), None);
        }
        let node = self.add(vec![one.node, other.node], Operator::Union, None);
        Ok(Table { node, columns, open: &one.open | &other.open })
    }

    pub(super) fn join(
        &mut self,
        left: Table,
        right: Table,
        on: &[(String, String)],
        how: How,
    ) -> Result<Table> {
        let mut keys = Vec::new();
        for (mine, theirs) in on {
            let theirs = find(&right.columns, theirs).map_err(|error| error.within("on the right side"))?;
            keys.push([find(&left.columns, mine)?.clone(), theirs.clone()]);
        }
        let kind = match how {
            How::Inner | How::Right => Kind::Inner,
            How::Left | How::Full => Kind::Left,
            How::Semi => {
                return self.match_rows(left, right, &keys, Kind::Semi, false).map(|(table, _)| table);
            }
            How::Anti => {
                return self.match_rows(left, right, &keys, Kind::Anti, false).map(|(table, _)| table);
            }
        };
        let (mut joined, matched) = self.match_rows(left.clone(), right.clone(), &keys, kind, false)?;

        // A key that has one name on both sides is one column. Any other name that the left side has gets a suffix.
        let mut names = Vec::new();
        for (own, matched) in right.columns.iter().zip(matched) {
            let is_shared = |[mine, theirs]: &&[Column; 2]| {
                theirs.name() == own.name() && mine.name().eq_ignore_ascii_case(own.name())
            };
            if let Some([mine, _]) = keys.iter().find(is_shared) {
                names.push(mine.name().to_owned());
                continue;
            }
            let is_taken = left.columns.iter().any(|column| column.name() == own.name());
            names.push(format!("{}{}", own.name(), if is_taken { "_right" } else { "" }));
            joined.columns.push(matched.named(&names[names.len() - 1]));
        }
        joined.open.extend(&right.open);
        if matches!(how, How::Inner | How::Left) {
            return Ok(joined);
        }
        let mirrored: Vec<[Column; 2]> = keys.into_iter().map(|[mine, theirs]| [theirs, mine]).collect();
        self.label.push_str(": rows with no match");
        let (mut unmatched, _) = self.match_rows(right, left, &mirrored, Kind::Anti, false)?;
        unmatched.columns =
            unmatched.columns.iter().zip(&names).map(|(column, name)| column.named(name)).collect();
        self.union_by_name(joined, unmatched)
    }

    /// Joins two tables. Gives that with just the left side's columns listed, and what the right side's have become.
    pub(super) fn match_rows(
        &mut self,
        mut left: Table,
        mut right: Table,
        keys: &[[Column; 2]],
        kind: Kind,
        nulls_match: bool,
    ) -> Result<(Table, Vec<Column>)> {
        // The sides may come from one table, so the right side's columns get new ids.
        let renewed = |column: &Column| {
            Field::clone(&column.field).with_nullable(column.field.is_nullable() || kind == Kind::Left)
        };
        let matched: Vec<Column> = right.columns.iter().map(|column| self.column(renewed(column))).collect();
        let mut of_right: Vec<_> = right.columns.iter().cloned().map(Some).zip(matched.clone()).collect();
        let mut of_left = Vec::new();
        let mut join =
            Join { kind, nulls_match, left_keys: vec![], right_keys: vec![], left: vec![], right: vec![] };
        for [mine, theirs] in keys {
            let united = unite(&mine.field, &theirs.field).map_err(|_| {
                let shown = |key: &Column| format!("`{}` is {}", excerpt(key.name()), show_type(&key.held()));
                error!(
                    Call,
                    "on the left {}, and on the right {}; cast one to the other",
                    shown(mine),
                    shown(theirs)
                )
            })?;
            let [left_key, right_key] = [self.column(united.clone()), self.column(united)];
            if left_key.held() == mine.held() {
                join.left_keys.push(mine.clone());
            } else {
                join.left_keys.push(left_key.clone());
                of_left.push((Some(mine.clone()), left_key));
            }
            match of_right.iter().find(|(from, to)| {
                from.as_ref().is_some_and(|from| from.id == theirs.id) && to.held() == right_key.held()
            }) {
                Some((_, same)) => join.right_keys.push(same.clone()),
                None => {
                    join.right_keys.push(right_key.clone());
                    of_right.push((Some(theirs.clone()), right_key));
                }
            }
        }
        let right_ids = ids(of_right.iter().map(|(_, to)| to));
        self.narrow(&mut left, Action::Convert(of_left), None);
        self.narrow(&mut right, Action::Convert(of_right), None);
        // It keeps a place for `Nodes::thin_right_side`.
        self.narrow(&mut right, Action::Pass, None);
        let node = self.add(
            vec![left.node, right.node],
            Operator::Join(join.into(), right_ids),
            Some(self.label.clone()),
        );
        Ok((Table { node, ..left }, matched))
    }
}
