//! Tests of the real binaries and make files on tiny inputs. One program, so that it links once.

mod aggregate;
mod conventions;
mod converters;
mod crashes;
mod database;
mod export;
mod feed;
mod history;
mod input;
mod pipeline;
mod property;
mod rules;
mod split_merge;
mod support;
