//! Reads the records of many writes, side by side, and gives them in the order of the writes.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesOrdered};
use serde_json::{Value, json};
use tenon_bundle::{ErrorCode, ReplyHead, text::plain};
use tenon_profiles::Decision;

use super::{
    reverser::evaluated,
    routes,
    tracker::{RecordReader, Tracker},
    values::{self, ApiRecord},
};
use crate::{Failure, backend::Inputs, exec::Arguments, gate::Gate};

/// The way to one write's record.
pub(super) struct Probe {
    pub tracker: Arc<Tracker>,
    /// The fields that the write gives, as they would stand in the record.
    pub sent: ApiRecord,
    /// The values that pick the record.
    pub key: Vec<Value>,
    /// The reader's arguments, or why the record is not read.
    pub reading: Result<Arguments, Failure>,
}

/// A record as it was read.
pub(super) struct Sighting {
    pub record: ApiRecord,
    pub etag: Option<String>,
}

/// Nothing, if there is no such record.
pub(super) type Found = Result<Option<Sighting>, Failure>;

impl Probe {
    pub fn new(tracker: Arc<Tracker>, arguments: &Arguments, inputs: &Inputs) -> Self {
        let request = routes::request_of(&tracker.tool.plan);
        let mut key = request.map_or(Vec::new(), |it| routes::path_values(it, inputs));
        let mut sent = tracker.layout.fields_in(arguments);
        let reading = match &tracker.reader {
            None => Err(Failure::invalid("no tool reads its record")),
            Some(RecordReader {
                stated: Some(stated),
                ..
            }) => {
                let others = tracker.layout.other_arguments(arguments).into_iter();
                let is_plain = |value: &Value| value.is_string() || value.is_number();
                key = others.map(|(_, value)| value).filter(is_plain).collect();
                let reading = evaluated(&stated.with, &json!({"args": arguments}));
                if let (true, Ok(reading)) = (key.is_empty(), &reading) {
                    key.extend(reading.values().filter(|it| is_plain(it)).cloned());
                }
                reading
            }
            Some(reader) => match &inputs.body {
                Some(body) if !body.is_object() => Err(Failure::invalid("its body has no fields")),
                body => {
                    let fields = body.as_ref().and_then(Value::as_object);
                    sent = fields.cloned().unwrap_or_default();
                    Ok(routes::arguments_of(&reader.tool.plan, &key, inputs))
                }
            },
        };
        Self {
            tracker,
            sent,
            key,
            reading,
        }
    }

    /// The key for a person.
    pub fn key_text(&self) -> String {
        Vec::from_iter(self.key.iter().map(plain)).join("/")
    }

    /// The same for two writes to one record.
    fn identity(&self) -> Option<String> {
        let reader = self.tracker.reader.as_ref()?;
        let reading = self.reading.as_ref().ok()?;
        let (connector, tool) = (self.tracker.connector.name(), &reader.tool.entry.name);
        // A stated reader's arguments may also say which fields to read.
        let values = reading.values().filter(|_| reader.stated.is_none());
        let values = Vec::from_iter(values.map(plain));
        Some(json!([connector, tool, self.key_text(), values]).to_string())
    }

    /// Reads the record.
    pub async fn look(&self, gate: Gate<'_>) -> Found {
        let arguments = self.reading.clone()?;
        let Some(reader) = &self.tracker.reader else {
            return Ok(None);
        };
        let connector = &self.tracker.connector;
        // Asked here too, or the audit log would get one refusal for each write.
        let verdict = gate
            .engine
            .judge(gate.caller, connector, &reader.tool.entry);
        if verdict.decision != Decision::Allow {
            let message = format!("the policy holds back `{}`", reader.tool.entry.name);
            return Err(Failure::new(ErrorCode::PermissionDenied, message));
        }
        let answer = match gate.read_record(connector, &reader.tool, arguments).await {
            Err(failure) if failure.code == ErrorCode::ResourceNotFound => return Ok(None),
            answer => answer?,
        };
        let reply = match reader.stated.as_ref().and_then(|it| it.record.as_ref()) {
            Some(expr) => (answer.data.eval(expr, &answer.head))
                .map_err(|cause| Failure::mapping(format!("`before.record`: {cause}")))?,
            None => answer.data.into_value()?,
        };
        let etag = self.etag(&reply, &answer.head);
        match reply {
            Value::Null => Ok(None),
            Value::Object(reply) => Ok(Some(Sighting {
                record: values::aligned(reply, &self.sent),
                etag,
            })),
            _ => Err(Failure::upstream("its reader gives no record")),
        }
    }

    /// The ETag to send. By RFC 9110 a weak one never matches, so that goes only to an API which is
    /// known to compare it all the same, as OData does.
    fn etag(&self, reply: &Value, head: &dyn ReplyHead) -> Option<String> {
        let is_stated = self.tracker.reader.as_ref()?.stated.is_some();
        let is_declared = self.tracker.etag_argument().is_some();
        let record = values::unwrapped(reply);
        let inside = record.get("@odata.etag");
        let inside = inside
            .or(record.pointer("/__metadata/etag"))
            .and_then(Value::as_str);
        let etag = inside.map(str::to_owned).or(head.header("etag"))?;
        let is_odata = inside.is_some()
            || ["odata-version", "dataserviceversion"]
                .iter()
                .any(|it| head.header(it).is_some());
        // A stated reader may be on another path, whose ETag is not the write's.
        (is_declared || (!is_stated && (is_odata || !etag.starts_with("W/")))).then_some(etag)
    }
}

/// The reads for a list of writes.
pub(super) struct Survey<'a> {
    gate: Gate<'a>,
    /// For whoever waits.
    stage: &'static str,
    probes: &'a [Probe],
    unread: VecDeque<&'a Probe>,
    reads: FuturesOrdered<BoxFuture<'a, (&'a Probe, Found)>>,
    width: usize,
    /// For each record that several writes change, what those so far have given it.
    pending: HashMap<String, ApiRecord>,
}

impl<'a> Survey<'a> {
    pub fn new(gate: Gate<'a>, probes: &'a [Probe], stage: &'static str) -> Self {
        let mut writes_to = HashMap::new();
        for identity in probes.iter().filter_map(Probe::identity) {
            *writes_to.entry(identity).or_insert(0_usize) += 1;
        }
        writes_to.retain(|_, writes| *writes > 1);
        Self {
            gate,
            stage,
            probes,
            unread: probes.iter().collect(),
            reads: FuturesOrdered::new(),
            width: gate.concurrency(),
            pending: writes_to
                .into_keys()
                .map(|it| (it, ApiRecord::new()))
                .collect(),
        }
    }

    /// The next write's record, as the writes before it will have left it.
    pub async fn next(&mut self) -> Option<(&'a Probe, Found)> {
        while self.reads.len() < self.width
            && let Some(probe) = self.unread.pop_front()
        {
            let gate = self.gate;
            let read = async move { (probe, probe.look(gate).await) };
            self.reads.push_back(read.boxed());
        }
        let (probe, mut found) = self.reads.next().await?;
        let read = self.probes.len() - self.unread.len() - self.reads.len();
        let progress = &self.gate.context.progress;
        progress.set_stage(self.stage, read, Some(self.probes.len()));
        if let (Ok(Some(sighting)), Some(pending)) = (&mut found, self.pending_for(probe)) {
            values::merge(&mut sighting.record, pending);
        }
        Some((probe, found))
    }

    /// Notes what a write gives its record, for the writes after it.
    pub fn note(&mut self, probe: &Probe) {
        if let Some(pending) = self.pending_for(probe) {
            values::merge(pending, &probe.sent);
        }
    }

    fn pending_for(&mut self, probe: &Probe) -> Option<&mut ApiRecord> {
        if self.pending.is_empty() {
            return None;
        }
        self.pending.get_mut(&probe.identity()?)
    }
}
