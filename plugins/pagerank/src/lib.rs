//! One round of PageRank, whose output is its own input: iteration. A page's rank is 0.15 plus 0.85 of the
//! shares that its links in bring; a page with no links out passes nothing on.
//!
//!     mrhost run pagerank.wasm pages.jsonl --repeat 100 --until-zero moved

use mrhost_sdk::prelude::*;

#[derive(Record)]
struct Page {
    page: String,
    #[record(default = 1.0)]
    rank: f64,
    #[record(default)]
    links: Vec<String>,
}

#[derive(Record)]
enum Message {
    Share(f64),
    Before { rank: f64, links: Vec<String> },
}

struct PageRank {
    tolerance: f64,
}

impl Setup for PageRank {
    const PARAMETERS: &[Parameter] =
        &[Parameter::float("tolerance", "a rank that changes by more than this counts as moved")
            .default("1e-6")];

    fn setup() -> Result<Self> {
        Ok(Self { tolerance: task::parameter("tolerance")? })
    }
}

impl Mapper for PageRank {
    type Input<'a> = Page;
    type Key<'a> = &'a str;
    type Value<'a> = Message;

    fn map(&mut self, Page { page, rank, links }: Page, out: &mut MapOutput<Self>) -> Result<()> {
        for link in &links {
            out.emit(link, Message::Share(rank / links.len() as f64));
        }
        out.emit(&page, Message::Before { rank, links });
        Ok(())
    }
}

impl Reducer for PageRank {
    type Key<'a> = &'a str;
    type Value<'a> = Message;
    type OutputKey<'a> = ();
    type OutputValue<'a> = Page;
    const STATELESS: bool = true;

    fn reduce(&mut self, page: &str, messages: Values<Self>, out: &mut ReduceOutput<Self>) -> Result<()> {
        let (mut shares, mut before, mut all_links) = (0.0, 0.0, Vec::new());
        for message in messages {
            match message {
                Message::Share(share) => shares += share,
                Message::Before { rank, links } => {
                    before = rank;
                    all_links.extend(links);
                }
            }
        }
        let rank = 0.15 + 0.85 * shares;
        task::count("moved", i64::from((rank - before).abs() > self.tolerance));
        out.emit((), Page { page: page.into(), rank, links: all_links });
        Ok(())
    }
}

export!(mapper: PageRank, reducer: PageRank);
