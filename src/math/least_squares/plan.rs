//! Places the fronts in the workspace, like ones side by side in SIMD lanes, and lists the copies between them.

use std::ops::Range;

use super::fronts::{Front, MAX_CELLS, Row};
use super::panel::Panel;
use super::{HEADER, LeastSquares};
use crate::math::ordering::Lists;
use crate::math::simd::LANES;

/// One front by rows, or up to `LANES` of them interleaved by columns.
#[derive(Debug)]
pub struct Block {
    pub interleaved: bool,
    pub rows: usize,
    /// Not counting the right-hand side.
    pub columns: usize,
    pub pivots: usize,
    /// Later rows end up holding only a residual.
    pub kept: usize,
    /// For each reflection, the end of the rows that it acts on.
    pub stairs: Vec<u32>,
    /// Whether a child needs the gradient of entries that are always zero, as one that passes a triangle does.
    pub full_gradient: bool,
    /// If there are residual rows, the columns that later fronts end, for each lane.
    pub others: Vec<[u32; LANES]>,
    pub cells: Range<usize>,
    pub reflections: Range<usize>,
    /// The part of `LeastSquares::copies` that fills this block.
    pub copies: Range<usize>,
    /// The same, and then the entries that only have a gradient.
    pub returns: Range<usize>,
}

/// Where to find the rows of R that a front finished.
#[derive(Debug, Clone, Default)]
pub struct Place {
    start: usize,
    row_stride: usize,
    column_stride: usize,
    pub pivots: usize,
    pub parent: Option<u32>,
}

impl Place {
    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> usize {
        self.start + row * self.row_stride + column * self.column_stride
    }
}

impl Block {
    fn new(members: &[&Front], first_cell: usize, first_reflection: usize) -> Self {
        let (interleaved, front) = (members.len() > 1, members[0]);
        let (columns, pivots) = (front.columns.len(), front.pivots);
        let rows = members.iter().map(|front| front.rows.len()).fold(pivots, usize::max);
        let kept = members.iter().map(|front| front.kept()).fold(0, usize::max);
        let stair = |step: u32| {
            let ends = members.iter().map(|front| front.rows.partition_point(|&(lead, _)| lead <= step) as u32);
            ends.fold(step + 1, u32::max)
        };
        let stairs: Vec<u32> = (0..front.steps() as u32).map(stair).collect();
        let reflections: usize = stairs.iter().enumerate().map(|(step, &end)| HEADER + end as usize - step).sum();
        let (width, reflections) = match interleaved {
            true => ((columns + 1) * LANES, reflections * LANES),
            false => ((columns + 1).next_multiple_of(LANES), reflections.next_multiple_of(LANES)),
        };
        let (cells, reflections) =
            (first_cell..first_cell + rows * width, first_reflection..first_reflection + reflections);
        let (copies, returns) = (0..0, 0..0);
        let column = |at| std::array::from_fn(|lane| members.get(lane).unwrap_or(&front).columns[at]);
        let others = (pivots..columns).filter(|_| kept < rows).map(column).collect();
        Self {
            interleaved,
            rows,
            columns,
            pivots,
            kept,
            stairs,
            full_gradient: false,
            others,
            cells,
            reflections,
            copies,
            returns,
        }
    }

    fn place(&self, lane: usize, front: &Front) -> Place {
        let (row_stride, column_stride) = match self.interleaved {
            true => (LANES, self.rows * LANES),
            false => ((self.columns + 1).next_multiple_of(LANES), 1),
        };
        Place { start: self.cells.start + lane, row_stride, column_stride, pivots: self.pivots, parent: front.parent }
    }

    /// For one of its fronts, forwards and backwards. Moving a cell counts as a few operations.
    fn flops(&self) -> f64 {
        let reflections = self.stairs.iter().enumerate().map(|(step, &end)| {
            let (height, width) = (end as usize - step, self.columns + 1 - step);
            let backward = if step < self.pivots { 6 * width } else { 4 * (self.columns + 1 - self.pivots) };
            (height * (4 * width + backward)) as f64
        });
        reflections.sum::<f64>() + (4 * self.rows * (self.columns + 1)) as f64
    }
}

/// The fronts of each block, with children before parents.
fn batches(fronts: &[Front]) -> Lists {
    let shape = |&index: &u32| {
        let front = &fronts[index as usize];
        (front.level, front.columns.len(), front.pivots, front.steps())
    };
    let mut sorted: Vec<u32> = (0..fronts.len() as u32).collect();
    sorted.sort_by_cached_key(|index| (shape(index), fronts[*index as usize].rows.len()));
    let mut batches = Lists::default();
    for batch in sorted.chunk_by(|a, b| shape(a) == shape(b)).flat_map(|alike| alike.chunks(LANES)) {
        let columns = shape(&batch[0]).1;
        if (1..=2 * LANES).contains(&columns) && batch.len() >= 2 + columns / 4 {
            batches.push(batch);
        } else {
            batch.chunks(1).for_each(|alone| batches.push(alone));
        }
    }
    batches
}

pub fn lay_out(columns: usize, pattern: Lists, fronts: &[Front], max_flops: f64) -> Option<LeastSquares> {
    let mut plan = LeastSquares {
        places: vec![Place::default(); fronts.len()],
        value_cells: vec![0; pattern.items().len()],
        rhs_cells: vec![0; pattern.len()],
        diagonal: vec![0; columns],
        owners: vec![(0, 0); columns],
        pattern,
        ..LeastSquares::default()
    };
    let batches = batches(fronts);
    for batch in batches.iter() {
        let members: Vec<&Front> = batch.iter().map(|&front| &fronts[front as usize]).collect();
        let block = Block::new(&members, plan.cells, plan.reflections);
        for (lane, &front) in batch.iter().enumerate() {
            plan.places[front as usize] = block.place(lane, members[lane]);
        }
        (plan.cells, plan.reflections) = (block.cells.end, block.reflections.end);
        plan.flops += block.flops() * batch.len() as f64;
        plan.panel_scratch = plan.panel_scratch.max(Panel::scratch_len(&block));
        plan.blocks.push(block);
    }
    if plan.flops > max_flops || plan.cells > MAX_CELLS {
        return None;
    }

    let (mut local, mut zeros) = (vec![0; columns], Vec::new());
    for (block, batch) in plan.blocks.iter_mut().zip(batches.iter()) {
        let first_copy = plan.copies.len();
        for &index in batch {
            let (front, place) = (&fronts[index as usize], &plan.places[index as usize]);
            front.columns.iter().enumerate().for_each(|(at, &column)| local[column as usize] = at);
            for (pivot, &column) in front.columns[..front.pivots].iter().enumerate() {
                plan.diagonal[column as usize] = place.cell(pivot, pivot) as u32;
                plan.owners[column as usize] = (index, pivot as u32);
            }
            for (row, &(_, source)) in front.rows.iter().enumerate() {
                let cell = |column: u32| place.cell(row, local[column as usize]) as u32;
                let rhs_cell = place.cell(row, front.columns.len()) as u32;
                match source {
                    Row::Given(given) => {
                        for entry in plan.pattern.range(given as usize) {
                            plan.value_cells[entry] = cell(plan.pattern.items()[entry]);
                        }
                        plan.rhs_cells[given as usize] = rhs_cell;
                    }
                    Row::Passed { front, row } => {
                        let (child, from, row) = (&fronts[front as usize], &plan.places[front as usize], row as usize);
                        let lead = child.lead(row);
                        for (at, &column) in child.columns.iter().enumerate().skip(child.pivots) {
                            let list = if at < lead { &mut zeros } else { &mut plan.copies };
                            list.push([from.cell(row, at) as u32, cell(column)]);
                        }
                        plan.copies.push([from.cell(row, child.columns.len()) as u32, rhs_cell]);
                    }
                }
            }
        }
        block.full_gradient = !zeros.is_empty();
        block.copies = first_copy..plan.copies.len();
        plan.copies.append(&mut zeros);
        block.returns = first_copy..plan.copies.len();
    }
    let mut wanted = vec![false; columns];
    plan.blocks.iter().flat_map(|block| block.others.as_flattened()).for_each(|&column| wanted[column as usize] = true);
    for (front, index) in fronts.iter().zip(0..) {
        if front.columns[..front.pivots].iter().any(|&column| wanted[column as usize]) {
            front.columns.iter().for_each(|&column| wanted[column as usize] = true);
            plan.solved_for_gradient.push(index);
        }
    }
    fronts.iter().for_each(|front| plan.front_columns.push(&front.columns));
    plan.widest = fronts.iter().filter(|front| front.pivots > 0).map(|front| front.columns.len()).max().unwrap_or(0);
    Some(plan)
}
