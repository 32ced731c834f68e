//! The interface `bzip2` of the Python runtime. Each call does a bounded piece of work.

use std::collections::BTreeMap;

use bzip2::{Action, Compress, Compression, Decompress, Status};
use wasmtime::StoreContextMut;
use wasmtime::component::LinkerInstance;

use super::state::State;
use crate::guest::Fault;

pub const INTERFACE: &str = "mrhost:python/bzip2";
/// The most that one step takes or gives.
const PIECE: usize = 1 << 16;
/// What a coder counts for in `--plugin-memory`. At level 9, bzip2's manual gives 7,600 kB.
const CODER_BYTES: u64 = 8 << 20;

#[derive(Default)]
pub struct Coders {
    open: BTreeMap<u32, Coder>,
    last: u32,
}

enum Coder {
    Compress(Compress),
    Decompress(Decompress),
}

/// How many bytes a step took, its output, and whether the stream has ended.
type Step = (u32, Vec<u8>, bool);

impl Coder {
    fn step(&mut self, input: &[u8], is_last: bool) -> Option<Step> {
        let mut output = Vec::with_capacity(PIECE);
        let before = self.taken();
        let status = match self {
            Self::Compress(_) if input.is_empty() && !is_last => Status::RunOk,
            Self::Compress(coder) => coder
                .compress_vec(input, &mut output, if is_last { Action::Finish } else { Action::Run })
                .ok()?,
            Self::Decompress(coder) => coder.decompress_vec(input, &mut output).ok()?,
        };
        Some(((self.taken() - before) as u32, output, status == Status::StreamEnd))
    }

    fn taken(&self) -> u64 {
        match self {
            Self::Compress(coder) => coder.total_in(),
            Self::Decompress(coder) => coder.total_in(),
        }
    }
}

fn open(state: &mut State, level: u8) -> Result<u32, Fault> {
    state.take_memory(CODER_BYTES, "of memory")?;
    let coder = match Compression::try_new(level.into()) {
        Some(level) => Coder::Compress(Compress::new(level, 0)),
        None => Coder::Decompress(Decompress::new(false)),
    };
    let coders = &mut state.bzip2;
    coders.last = coders.last.wrapping_add(1);
    coders.open.insert(coders.last, coder);
    Ok(coders.last)
}

fn step(state: &mut State, coder: u32, input: &str, is_last: bool) -> Option<Step> {
    let input: Vec<u8> = input.chars().take(PIECE).map(|character| character as u8).collect();
    let step = state.bzip2.open.get_mut(&coder)?.step(&input, is_last);
    // The library must not be called again after an error or the end.
    if step.as_ref().is_none_or(|(_, _, has_ended)| *has_ended) {
        close(state, coder);
    }
    step
}

fn close(state: &mut State, coder: u32) {
    if state.bzip2.open.remove(&coder).is_some() {
        state.memory -= CODER_BYTES;
    }
}

pub fn define(instance: &mut LinkerInstance<State>) -> wasmtime::Result<()> {
    instance.func_wrap("open", |mut store: StoreContextMut<State>, (level,): (u8,)| {
        let state = store.data_mut();
        open(state, level).map(|coder| (coder,)).map_err(|fault| state.end(fault))
    })?;
    instance.func_wrap(
        "step",
        |mut store: StoreContextMut<State>, (coder, input, is_last): (u32, String, bool)| {
            Ok((step(store.data_mut(), coder, &input, is_last),))
        },
    )?;
    instance.func_wrap("close", |mut store: StoreContextMut<State>, (coder,): (u32,)| {
        close(store.data_mut(), coder);
        Ok(())
    })
}
