//! The format's Protocol Buffers messages, as far as we use them.
//!
//! Ways, relations and plain nodes stay bytes within their group, to be decoded one at a time.

use prost::Message;
use prost::bytes::Bytes;

#[derive(Message)]
pub struct BlobHeader {
    #[prost(string, required, tag = "1")]
    pub kind: String,
    #[prost(int32, required, tag = "3")]
    pub blob_bytes: i32,
}

#[derive(Message)]
pub struct Blob {
    #[prost(bytes = "bytes", optional, tag = "1")]
    pub raw: Option<Bytes>,
    #[prost(int32, optional, tag = "2")]
    pub raw_bytes: Option<i32>,
    #[prost(bytes = "bytes", optional, tag = "3")]
    pub zlib: Option<Bytes>,
    #[prost(bytes = "bytes", optional, tag = "6")]
    pub lz4: Option<Bytes>,
    #[prost(bytes = "bytes", optional, tag = "7")]
    pub zstd: Option<Bytes>,
}

#[derive(Message)]
pub struct HeaderBlock {
    #[prost(message, optional, tag = "1")]
    pub bounds: Option<HeaderBounds>,
    #[prost(string, repeated, tag = "4")]
    pub required_features: Vec<String>,
    #[prost(string, repeated, tag = "5")]
    pub optional_features: Vec<String>,
    #[prost(bytes = "vec", optional, tag = "16")]
    pub program: Option<Vec<u8>>,
    #[prost(int64, optional, tag = "32")]
    pub timestamp: Option<i64>,
    #[prost(int64, optional, tag = "33")]
    pub sequence: Option<i64>,
    #[prost(string, optional, tag = "34")]
    pub feed_url: Option<String>,
}

/// In nanodegrees.
#[derive(Message)]
pub struct HeaderBounds {
    #[prost(sint64, required, tag = "1")]
    pub west: i64,
    #[prost(sint64, required, tag = "2")]
    pub east: i64,
    #[prost(sint64, required, tag = "3")]
    pub north: i64,
    #[prost(sint64, required, tag = "4")]
    pub south: i64,
}

#[derive(Message)]
pub struct DataBlock {
    #[prost(message, required, tag = "1")]
    pub strings: Strings,
    #[prost(bytes = "bytes", repeated, tag = "2")]
    pub groups: Vec<Bytes>,
    #[prost(int32, optional, tag = "17")]
    pub nanodegrees_per_unit: Option<i32>,
    #[prost(int32, optional, tag = "18")]
    pub milliseconds_per_unit: Option<i32>,
    #[prost(int64, optional, tag = "19")]
    pub lat_offset: Option<i64>,
    #[prost(int64, optional, tag = "20")]
    pub lon_offset: Option<i64>,
}

#[derive(Message)]
pub struct Strings {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    pub texts: Vec<Bytes>,
}

#[derive(Message)]
pub struct Group {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    pub nodes: Vec<Bytes>,
    #[prost(message, optional, tag = "2")]
    pub dense: Option<DenseNodes>,
    #[prost(bytes = "bytes", repeated, tag = "3")]
    pub ways: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "4")]
    pub relations: Vec<Bytes>,
}

#[derive(Clone, Copy, Message)]
pub struct Info {
    #[prost(int32, optional, tag = "1")]
    pub version: Option<i32>,
    #[prost(int64, optional, tag = "2")]
    pub timestamp: Option<i64>,
    #[prost(int64, optional, tag = "3")]
    pub changeset: Option<i64>,
    #[prost(int32, optional, tag = "4")]
    pub uid: Option<i32>,
    #[prost(uint32, optional, tag = "5")]
    pub user: Option<u32>,
    #[prost(bool, optional, tag = "6")]
    pub visible: Option<bool>,
}

/// Any column may be absent. All but `versions` and `visible` hold differences.
#[derive(Message)]
pub struct DenseInfo {
    #[prost(int32, repeated, tag = "1")]
    pub versions: Vec<i32>,
    #[prost(sint64, repeated, tag = "2")]
    pub timestamps: Vec<i64>,
    #[prost(sint64, repeated, tag = "3")]
    pub changesets: Vec<i64>,
    #[prost(sint32, repeated, tag = "4")]
    pub uids: Vec<i32>,
    #[prost(sint32, repeated, tag = "5")]
    pub users: Vec<i32>,
    #[prost(bool, repeated, tag = "6")]
    pub visible: Vec<bool>,
}

/// Ids and positions are differences.
#[derive(Message)]
pub struct DenseNodes {
    #[prost(sint64, repeated, tag = "1")]
    pub ids: Vec<i64>,
    #[prost(message, optional, tag = "5")]
    pub info: Option<DenseInfo>,
    #[prost(sint64, repeated, tag = "8")]
    pub lats: Vec<i64>,
    #[prost(sint64, repeated, tag = "9")]
    pub lons: Vec<i64>,
    /// Each node's keys and values in turn, and then 0.
    #[prost(uint32, repeated, tag = "10")]
    pub tags: Vec<u32>,
}

#[derive(Message)]
pub struct Node {
    #[prost(sint64, required, tag = "1")]
    pub id: i64,
    #[prost(uint32, repeated, tag = "2")]
    pub keys: Vec<u32>,
    #[prost(uint32, repeated, tag = "3")]
    pub values: Vec<u32>,
    #[prost(message, optional, tag = "4")]
    pub info: Option<Info>,
    #[prost(sint64, optional, tag = "8")]
    pub lat: Option<i64>,
    #[prost(sint64, optional, tag = "9")]
    pub lon: Option<i64>,
}

/// Nodes and positions are differences. Only `LocationsOnWays` has the positions.
#[derive(Message)]
pub struct Way {
    #[prost(int64, required, tag = "1")]
    pub id: i64,
    #[prost(uint32, repeated, tag = "2")]
    pub keys: Vec<u32>,
    #[prost(uint32, repeated, tag = "3")]
    pub values: Vec<u32>,
    #[prost(message, optional, tag = "4")]
    pub info: Option<Info>,
    #[prost(sint64, repeated, tag = "8")]
    pub nodes: Vec<i64>,
    #[prost(sint64, repeated, tag = "9")]
    pub lats: Vec<i64>,
    #[prost(sint64, repeated, tag = "10")]
    pub lons: Vec<i64>,
}

/// Members are differences.
#[derive(Message)]
pub struct Relation {
    #[prost(int64, required, tag = "1")]
    pub id: i64,
    #[prost(uint32, repeated, tag = "2")]
    pub keys: Vec<u32>,
    #[prost(uint32, repeated, tag = "3")]
    pub values: Vec<u32>,
    #[prost(message, optional, tag = "4")]
    pub info: Option<Info>,
    #[prost(uint32, repeated, tag = "8")]
    pub roles: Vec<u32>,
    #[prost(sint64, repeated, tag = "9")]
    pub members: Vec<i64>,
    #[prost(uint32, repeated, tag = "10")]
    pub kinds: Vec<u32>,
}
