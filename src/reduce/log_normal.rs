//! Restates each LogNormal as a Normal of its logarithm, so that every rule for Normals covers it.

use super::Plan;
use crate::dist::NORMAL;
use crate::graph::Node;
use crate::model::{Density, Role, Site};
use crate::ops::Interval;

pub fn restate(sites: &[Site], plan: &mut Plan) -> Vec<Site> {
    let is_log_normal = |site: &Site| site.draws().is_some_and(|(dist, _)| dist.name() == "LogNormal");
    for ids in sites.iter().filter(|site| is_log_normal(site)).map(Site::ids) {
        plan.restate.insert(ids, Node::unknown(ids, Interval::ALL).exp());
        plan.logged.extend_from_slice(ids);
    }
    let mut restated = Vec::new();
    for site in sites.iter().map(|site| site.substitute(&mut plan.restate)) {
        let Some((dist, value)) = site.draws().filter(|_| is_log_normal(&site)) else {
            restated.push(site);
            continue;
        };
        let dist = NORMAL.of(&[dist.param(0).clone(), dist.param(1).clone()]).spread(dist.rows);
        let value = if site.ids().is_empty() { value.ln() } else { Node::unknown(site.ids(), Interval::ALL) };
        if site.role == Role::Observed {
            restated.push(Site { role: Role::Observed, ..site.as_terms(-&value) });
        }
        restated.push(Site { density: Density::Draws { dist, value }, ..site });
    }
    restated
}
