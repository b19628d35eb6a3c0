//! What a circuit with no secret input will cost, before anything is set up.

use std::time::Duration;

use bytesize::ByteSize;
use indicatif::HumanDuration;
use vhec::{Forecast, counted};

use super::facts;
use crate::report::Report;

pub fn report(forecast: &Forecast, job: &str, report: &mut Report) {
    let cost = |seconds: f64, memory| {
        let time = HumanDuration(Duration::from_secs_f64(seconds.max(1.0)));
        format!("about {time}, in {} of memory", ByteSize(memory))
    };
    let Forecast { key_bytes, reference_power, .. } = *forecast;
    let lines = [
        ("weights", forecast.weights.to_string()),
        ("setup", cost(forecast.setup_seconds, forecast.setup_memory_bytes)),
        ("cache on disk", format!("about {}", ByteSize(forecast.disk_bytes))),
        ("key", format!("about {}, for 2^{reference_power} points", ByteSize(key_bytes))),
        ("job", job.to_owned()),
        ("evaluate + prove", cost(forecast.prove_seconds, forecast.prove_memory_bytes)),
        ("proof", format!("about {}", ByteSize(forecast.proof_bytes))),
    ];
    let threads = counted(rayon::current_num_threads(), "thread");
    facts(report, &format!("Estimates from the shapes alone, for {threads} with AVX-512"), lines);
    report.field("estimates", forecast);
}
