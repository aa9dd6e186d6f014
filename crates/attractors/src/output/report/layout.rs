//! Placing a network's nodes on a grid, so that no two overlap and its edges are short.

/// The cells of a grid whose odd rows are shifted by half a cell, which keeps edges off the nodes between.
pub(super) struct Grid {
    columns: usize,
    rows: usize,
    pub(super) pitch: (f64, f64),
    occupants: Vec<Option<usize>>,
    cells: Vec<usize>,
}

impl Grid {
    /// Anneals from a fixed seed, so a model always gets the same picture.
    pub(super) fn place(nodes: usize, edges: &[(usize, usize)], pitch: (f64, f64)) -> Self {
        let room = 1.7 * nodes as f64;
        let columns = (1.3 * room * pitch.1 / pitch.0).sqrt().ceil() as usize;
        let rows = (room / columns as f64).ceil() as usize;
        let occupants = (0..columns * rows).map(|cell| (cell < nodes).then_some(cell)).collect();
        let mut grid = Self { columns, rows, pitch, occupants, cells: (0..nodes).collect() };
        let mut neighbours = vec![Vec::new(); nodes];
        for &(a, b) in edges.iter().filter(|(a, b)| a != b) {
            neighbours[a].push(b);
            neighbours[b].push(a);
        }
        grid.anneal(&neighbours, (4000 * nodes).min(20_000_000 / (1 + edges.len() / nodes)).min(2_000_000));
        grid
    }

    fn anneal(&mut self, neighbours: &[Vec<usize>], moves: usize) {
        let mut rng = fastrand::Rng::with_seed(1);
        let span = self.columns as f64 * self.pitch.0;
        for progress in (0..moves).map(|done| done as f64 / moves as f64) {
            let temperature = span * (0.1 * self.pitch.1 / span).powf(progress);
            let (node, to) = (rng.usize(..self.cells.len()), rng.usize(..self.occupants.len()));
            let (from, moved) = (self.cells[node], [Some(node), self.occupants[to]]);
            let cost = |grid: &Self| {
                moved.iter().flatten().map(|&node| grid.strain(node, &neighbours[node])).sum::<f64>()
            };
            let before = cost(self);
            self.swap(from, to);
            if rng.f64() >= ((before - cost(self)) / temperature).exp() {
                self.swap(from, to);
            }
        }
    }

    /// Grows a little faster than the edges' length, so that no one edge is stretched for the sake of the rest.
    fn strain(&self, node: usize, neighbours: &[usize]) -> f64 {
        let (x, y) = self.centre(node);
        let squares = neighbours
            .iter()
            .map(|&other| self.centre(other))
            .map(|(u, v)| (u - x).powi(2) + (v - y).powi(2));
        squares.map(|square| square.sqrt() + square / (8.0 * self.pitch.0)).sum()
    }

    fn swap(&mut self, a: usize, b: usize) {
        self.occupants.swap(a, b);
        for cell in [a, b] {
            self.occupants[cell].iter().for_each(|&node| self.cells[node] = cell);
        }
    }

    pub(super) fn centre(&self, node: usize) -> (f64, f64) {
        let (row, column) = (self.cells[node] / self.columns, self.cells[node] % self.columns);
        ((column as f64 + 0.5 * (1 + row % 2) as f64) * self.pitch.0, (row as f64 + 0.5) * self.pitch.1)
    }

    /// The node whose cell holds this point.
    pub(super) fn occupant(&self, (x, y): (f64, f64)) -> Option<usize> {
        let row = (y / self.pitch.1).floor();
        let column = (x / self.pitch.0 - 0.5 * (row % 2.0)).floor();
        let inside = (0.0..self.rows as f64).contains(&row) && (0.0..self.columns as f64).contains(&column);
        inside.then(|| self.occupants[row as usize * self.columns + column as usize]).flatten()
    }
}
