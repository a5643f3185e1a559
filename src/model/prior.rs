//! The model before its data: each observation becomes an unknown to predict.

use super::{Density, Model, Output, OutputKind, Role, Site};
use crate::graph::{Node, Substitution};

impl Model {
    /// The prior, with the prior predictive of every observation that can be drawn.
    pub fn without_observations(&self) -> Model {
        let mut model = Model { sites: Vec::new(), ..self.clone() };
        let mut gaps = Substitution::default();
        let is_gap = |id: u32| self.sites.iter().any(|site| matches!(&site.role, Role::Gap(ids) if ids.contains(&id)));
        for site in &self.sites {
            match (&site.role, &site.density) {
                (Role::Prior(_) | Role::Factor, _) => model.sites.push(site.clone()),
                (Role::Observed, Density::Draws { dist, value })
                    if dist.name() != "Flat" && dist.select(&[0]).draw().is_some() =>
                {
                    let ids = model.ids.take(value.len());
                    let predicted = Node::unknown(&ids, dist.support().range());
                    for (at, id) in
                        (0..value.len()).filter_map(|at| Some((at, value.unknown_at(at).filter(|&id| is_gap(id))?)))
                    {
                        gaps.insert(&[id], predicted.slice(at, 1));
                    }
                    let (names, node) = (site.names.clone(), predicted.clone());
                    let is_text = self.observed_texts.contains(&site.span);
                    model.outputs.push(Output { names, node, kind: OutputKind::Unknown, is_text, span: site.span });
                    let density = Density::Draws { dist: dist.clone(), value: predicted };
                    model.sites.push(Site { role: Role::Prior(ids), density, ..site.clone() });
                }
                (Role::Observed | Role::Gap(_), _) => {}
            }
        }
        model.sites = model.sites.iter().map(|site| site.substitute(&mut gaps)).collect();
        model.outputs.iter_mut().for_each(|output| output.node = gaps.apply(&output.node));
        model
    }
}
