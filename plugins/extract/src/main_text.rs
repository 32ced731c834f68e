//! Chooses the lines that are a page's content: it drops the blocks that say they surround it, finds the block with
//! the most prose for the fewest links, and takes the lines in there that are not mostly links.

use crate::outline::{Line, Outline};

/// A shorter line is as often a label or a date as part of the content.
const SENTENCE: usize = 50;

/// What a block holds, with the blocks inside it.
#[derive(Clone, Copy, Default)]
struct Weight {
    prose: f64,
    links: f64,
    has_title: bool,
}

pub fn of(outline: &Outline) -> String {
    let everything = weigh(outline, |_| true);
    // A class such as `has-sidebar` can be on what wraps the whole page.
    let wraps_content = |block: usize| {
        let share = everything[block].prose / everything[0].prose;
        share > 0.9 || (share > 0.3 && everything[block].has_title)
    };
    let is_dropped = within(outline, |block| outline.blocks[block].is_surroundings && !wraps_content(block));

    let weights = weigh(outline, |line| !is_dropped[line.block]);
    let score = |block: usize| weights[block].prose - weights[block].links;
    let holding = |share: f64| {
        let least = share * weights[0].prose;
        let weights = &weights;
        (0..weights.len()).filter(move |&block| weights[block].prose >= least)
    };
    let declared = holding(0.6).rfind(|&block| outline.blocks[block].is_main);
    let main = declared.or_else(|| holding(0.8).max_by(|&one, &other| score(one).total_cmp(&score(other))));
    let is_in_main = within(outline, |block| Some(block) == main);

    let is_content =
        |line: &&Line| is_in_main[line.block] && !is_dropped[line.block] && !is_mostly_links(line);
    let lines: Vec<&str> =
        outline.lines.iter().filter(is_content).map(|line| line.text.trim_matches('\n').trim_end()).collect();
    lines.join("\n")
}

fn is_mostly_links(line: &Line) -> bool {
    let unlinked = line.size - line.linked;
    line.linked > unlinked && unlinked < SENTENCE
}

fn weigh(outline: &Outline, counts: impl Fn(&Line) -> bool) -> Vec<Weight> {
    let mut weights = vec![Weight::default(); outline.blocks.len()];
    for line in outline.lines.iter().filter(|line| counts(line)) {
        let weight = &mut weights[line.block];
        if is_mostly_links(line) {
            weight.links += line.size as f64;
        } else {
            weight.prose += line.size as f64 * if line.size < SENTENCE { 0.25 } else { 1.0 };
        }
    }
    for (index, block) in outline.blocks.iter().enumerate().skip(1).rev() {
        weights[index].has_title |= block.is_title || block.is_main;
        let inner = weights[index];
        let outer = &mut weights[block.parent];
        outer.prose += inner.prose;
        outer.links += inner.links;
        outer.has_title |= inner.has_title;
    }
    weights
}

/// For each block, whether it is chosen or lies in one that is.
fn within(outline: &Outline, is_chosen: impl Fn(usize) -> bool) -> Vec<bool> {
    let mut marks = vec![false; outline.blocks.len()];
    for (index, block) in outline.blocks.iter().enumerate() {
        marks[index] = marks[block.parent] || is_chosen(index);
    }
    marks
}
