//! Tests of the real binaries and make files on tiny inputs. One program, so that it links once.

mod aggregate;
mod area;
mod bad_days;
mod conventions;
mod converters;
mod crashes;
mod database;
mod edges;
mod export;
mod feed;
mod foreign;
mod history;
mod input;
mod packed;
mod pipeline;
mod promises;
mod property;
mod released;
mod revert;
mod review;
mod rules;
mod settings;
mod site;
mod split_merge;
mod stage;
mod support;
