//! Clusters points by Lloyd's algorithm, from the first `k`, until no centre moves: a loop whose small result is side
//! data for its next round. A point goes to the first of its nearest centres, and a centre with no points stays put.
//!
//!     mrhost run kmeans.wasm points.jsonl -D k=8

mod sum;

use mrhost_sdk::prelude::*;
use sum::Sum;

#[derive(Record)]
struct Point {
    point: Vec<f64>,
}

#[derive(Record, Debug, PartialEq)]
struct Cluster {
    centre: Vec<f64>,
    size: i64,
}

fn kmeans(job: &Pipeline) {
    let points = job.input().map::<check>().map_only();
    let start = points.map::<candidates>().reducers(1).reduce::<first_k>();
    let settled = start.repeat_until_zero("centres moved", 10_000, |clusters| {
        points.map_with::<assign>(clusters).reducers(1).reduce_with::<mean>(clusters)
    });
    settled.output();
}

export!(pipeline: kmeans);

#[mapper]
fn check(row: Point, out: &mut Output<(), Point>) -> Result<()> {
    ensure!(row.point.iter().all(|number| number.is_finite()), "a coordinate is not finite");
    out.emit((), row);
    Ok(())
}

/// The first `k` points of the input are among the first `k` of each split.
#[mapper]
fn candidates(
    row: Point,
    out: &mut Output<(), Point>,
    #[parameter(help = "how many clusters to find")] k: usize,
    #[state] seen: &mut usize,
) {
    *seen += 1;
    if *seen <= k {
        out.emit((), row);
    }
}

#[reducer]
fn first_k((): (), rows: Group<Point>, out: &mut Output<(), Cluster>, #[parameter] k: usize) {
    rows.take(k).for_each(|row| out.emit((), Cluster { centre: row.point, size: 0 }));
}

/// Adds up the points of each cluster in memory, so that a split emits only `k` sums.
#[mapper(finish = emit_sums)]
fn assign(
    Point { point }: Point,
    _out: &mut Output<u32, Sum>,
    #[side] clusters: &[((), Cluster)],
    #[state] sums: &mut Vec<Sum>,
) -> Result<()> {
    let ((), first) = clusters.first().context("k must be at least 1")?;
    ensure!(
        point.len() == first.centre.len(),
        "a point has {} coordinates, and the first has {}",
        point.len(),
        first.centre.len()
    );
    let mut nearest = 0;
    let mut least = f64::INFINITY;
    for (index, ((), cluster)) in clusters.iter().enumerate() {
        let distance: f64 =
            point.iter().zip(&cluster.centre).map(|(from, to)| (from - to) * (from - to)).sum();
        if distance < least {
            (nearest, least) = (index, distance);
        }
    }
    ensure!(least.is_finite(), "a point's distance from every centre overflows a float");
    sums.resize_with(clusters.len(), Sum::default);
    sums[nearest].add_point(&point);
    Ok(())
}

fn emit_sums(out: &mut Output<u32, Sum>, _clusters: &[((), Cluster)], sums: &mut Vec<Sum>) {
    (0..).zip(sums.drain(..)).for_each(|(index, sum)| out.emit(index, sum));
}

#[reducer]
fn mean(index: u32, sums: Group<Sum>, out: &mut Output<(), Cluster>, #[side] clusters: &[((), Cluster)]) {
    let mut total = Sum::default();
    sums.for_each(|sum| total.add(&sum));
    let ((), before) = &clusters[index as usize];
    let centre = total.mean().unwrap_or_else(|| before.centre.clone());
    task::count("centres moved", i64::from(centre != before.centre));
    out.emit((), Cluster { centre, size: total.points });
}

#[cfg(test)]
mod tests;
