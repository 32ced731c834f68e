//! One round of PageRank, whose output is its own input: iteration. A page's rank is 0.15 plus 0.85 of the shares
//! that it gets. A page shares its rank among its links, or among all pages if it has none, so the mean rank stays 1.
//!
//!     mrhost run pagerank.wasm pages.jsonl --repeat 100 --until-zero moved

use mrhost_sdk::prelude::*;

const FIRST_RANK: f64 = 1.0;

#[derive(Record)]
struct Page {
    page: String,
    #[record(default = FIRST_RANK)]
    rank: f64,
    #[record(default)]
    links: Vec<String>,
}

#[derive(Record)]
enum Message {
    Share(f64),
    Before { rank: f64, links: Vec<String> },
}

fn pagerank(job: &Pipeline) {
    let gathered = job.input().map::<share>().reduce::<gather>();
    let unlinked = gathered.named_output("no-links").map::<rank_before>().reducers(1).reduce::<total>();
    gathered.map_with::<update>((&unlinked, &gathered.counter("pages"))).map_only().output();
}

export!(pipeline: pagerank);

#[mapper]
fn share(Page { page, rank, links }: Page, out: &mut Output<&str, Message>) {
    for link in &links {
        out.emit(link, Message::Share(rank / links.len() as f64));
    }
    out.emit(&page, Message::Before { rank, links });
}

/// Gives each page as it was, with the shares that links bring it. A page may be known only from links to it.
#[reducer]
fn gather(page: &str, messages: Group<Message>, out: &mut Output<(), (Page, f64)>) {
    let mut shares = 0.0;
    let mut before = Page { page: page.into(), rank: FIRST_RANK, links: Vec::new() };
    for message in messages {
        match message {
            Message::Share(share) => shares += share,
            Message::Before { rank, links } => {
                before.rank = rank;
                before.links.extend(links);
            }
        }
    }
    task::count("pages", 1);
    if before.links.is_empty() {
        out.emit_to(
            "no-links",
            (),
            (Page { page: page.into(), rank: before.rank, links: Vec::new() }, shares),
        );
    }
    out.emit((), (before, shares));
}

#[mapper]
fn rank_before((before, _): (Page, f64), out: &mut Output<(), f64>) {
    out.emit((), before.rank);
}

#[reducer]
fn total((): (), ranks: Group<f64>, out: &mut Output<(), f64>) {
    out.emit((), ranks.sum());
}

#[mapper]
fn update(
    (before, shares): (Page, f64),
    out: &mut Output<(), Page>,
    #[side] unlinked: &[((), f64)],
    #[side] pages: i64,
    #[parameter(help = "a rank that changes by more than this counts as moved", default = 1e-6)]
    tolerance: f64,
) {
    let spread = unlinked.first().map_or(0.0, |((), total)| total / pages as f64);
    let rank = 0.15 + 0.85 * (shares + spread);
    task::count("moved", i64::from((rank - before.rank).abs() > tolerance));
    out.emit((), Page { rank, ..before });
}

#[test]
fn a_page_with_no_links_shares_its_rank_among_all() -> Result<()> {
    let pages = [Page { page: "a".into(), rank: 1.0, links: vec!["b".into()] }];
    let output = mrhost_sdk::testing::Job::new().input(pages).pipeline(pagerank)?;
    let ranks: Vec<f64> = output.pairs::<(), Page>().iter().map(|((), page)| page.rank).collect();
    assert_eq!(ranks, [0.15 + 0.85 * 0.5, 0.15 + 0.85 * 1.5]);
    Ok(())
}
