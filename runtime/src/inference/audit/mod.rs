//! Sampled audits. The worker seals its answers and every value that crosses a cut. Only then does
//! the auditor draw the chunks that must be proved.

mod auditor;
mod draw;
mod ledger;
mod messages;
mod odds;
mod worker;

pub use auditor::Audited;
pub use draw::Policy;
pub use ledger::Ledger;
pub use messages::{Challenge, Manifest, SampledResponse};
pub use odds::Odds;
