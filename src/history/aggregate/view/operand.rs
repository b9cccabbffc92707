//! Inputs that may have to be read more than once.

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use crate::base::sys::AtPath;
use crate::base::sys::input::Input;
use crate::base::sys::output::Output;

pub struct Operand {
    /// Among the inputs, from 0.
    pub index: usize,
    path: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
enum State {
    #[default]
    Closed,
    /// To see what it is.
    Opened(Box<Input>),
    /// It is a pipe.
    Copied(File),
}

impl AsRef<Path> for Operand {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

impl Operand {
    /// The `first` has been looked at, and nothing of it is consumed.
    pub fn all(paths: &[PathBuf], first: Input) -> Vec<Operand> {
        let mut first = State::Opened(first.into());
        let operand = |(index, path): (usize, &PathBuf)| Operand {
            index,
            path: path.clone(),
            state: std::mem::take(&mut first).into(),
        };
        paths.iter().enumerate().map(operand).collect()
    }

    pub fn open(&self, will_read_again: bool) -> Result<Input> {
        let state = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let mut input = match std::mem::take(state) {
            State::Closed => Input::open(&self.path)?,
            State::Opened(input) => *input,
            State::Copied(copy) => return self.reopen(state, copy),
        };
        if !will_read_again || input.stored_size().is_some() {
            return Ok(input);
        }
        let (output, copy) = Output::temporary()?;
        input.copy_to(output)?;
        self.reopen(state, copy)
    }

    fn reopen(&self, state: &mut State, mut copy: File) -> Result<Input> {
        let handle = copy.seek(SeekFrom::End(0)).and_then(|_| copy.try_clone());
        *state = State::Copied(copy);
        Input::rewound(&Input::name_of(&self.path), handle.at(&std::env::temp_dir())?)
    }
}
