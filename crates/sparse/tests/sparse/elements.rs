//! Matrices of linear finite elements, on a grid of triangles or tetrahedra whose inner nodes are moved at random.

use fastrand::Rng;
use kernsmith_sparse::Matrix;

type Point = [f64; 3];

/// What a form sees of a cell: its centre, and the gradients of the test and the trial function.
pub struct Pair {
    pub centre: Point,
    pub test: Point,
    pub trial: Point,
}

impl Pair {
    pub fn gradients(&self) -> f64 {
        dot(self.test, self.trial)
    }
}

pub fn dot(a: Point, b: Point) -> f64 {
    (0..3).map(|axis| a[axis] * b[axis]).sum()
}

fn cross(a: Point, b: Point) -> Point {
    [1, 2, 0].map(|i| a[i] * b[(i + 1) % 3] - a[(i + 1) % 3] * b[i])
}

/// The unit square or cube.
pub struct Mesh {
    axes: usize,
    points: Vec<Point>,
    cells: Vec<Vec<usize>>,
}

impl Mesh {
    /// With `side` nodes along each axis.
    pub fn new(axes: usize, side: usize) -> Self {
        let (mut rng, nodes) = (Rng::with_seed(1), side.pow(axes as u32));
        let place = |node: usize, axis: usize| node / side.pow(axis as u32) % side;
        let mut coordinate = |place: usize| {
            let shift = if (1..side - 1).contains(&place) { 0.3 * (rng.f64() - 0.5) } else { 0.0 };
            (place as f64 + shift) / (side - 1) as f64
        };
        let points = (0..nodes).map(|node| [0, 1, 2].map(|axis| coordinate(place(node, axis)))).collect();
        // Each order of the axes is a path across a box, whose nodes make a cell.
        let orders: &[&[u32]] = match axes {
            2 => &[&[0, 1], &[1, 0]],
            _ => &[&[0, 1, 2], &[0, 2, 1], &[1, 0, 2], &[1, 2, 0], &[2, 0, 1], &[2, 1, 0]],
        };
        let path = |corner: usize, order: &[u32]| {
            (0..=axes)
                .map(|steps| corner + order[..steps].iter().map(|&it| side.pow(it)).sum::<usize>())
                .collect()
        };
        let corners = (0..nodes).filter(|&node| (0..axes).all(|axis| place(node, axis) < side - 1));
        let cells = corners.flat_map(|corner| orders.iter().map(move |order| path(corner, order))).collect();
        Self { axes, points, cells }
    }

    /// The coordinates of the nodes that [`assemble`](Self::assemble) keeps when the wall is fixed.
    pub fn free_coordinates(&self) -> Vec<f64> {
        self.points
            .iter()
            .filter(|point| point[0] > 0.0)
            .flat_map(|point| point[..self.axes].to_vec())
            .collect()
    }

    /// The matrix of `form(pair, test component, trial component)`, without the nodes at `x = 0` if they are `fixed`.
    pub fn assemble(
        &self,
        components: usize,
        fixed: bool,
        form: impl Fn(&Pair, usize, usize) -> f64,
    ) -> Matrix {
        let mut count = 0;
        let mut number = |point: &Point| {
            let is_free = !fixed || point[0] > 0.0;
            count += usize::from(is_free);
            is_free.then(|| count - 1)
        };
        let numbers: Vec<_> = self.points.iter().map(&mut number).collect();
        let (mut rows, mut columns, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for cell in &self.cells {
            let edge = |to: usize| match cell.get(to) {
                Some(&node) => [0, 1, 2].map(|axis| self.points[node][axis] - self.points[cell[0]][axis]),
                None => [0.0, 0.0, 1.0],
            };
            let volume = dot(edge(1), cross(edge(2), edge(3)));
            let gradient =
                |corner: usize| cross(edge(corner % 3 + 1), edge((corner + 1) % 3 + 1)).map(|it| it / volume);
            let mut gradients: Vec<_> = (1..=self.axes).map(gradient).collect();
            gradients.insert(0, [0, 1, 2].map(|axis| -gradients.iter().map(|it| it[axis]).sum::<f64>()));
            let centre = [0, 1, 2].map(|axis| {
                cell.iter().map(|&node| self.points[node][axis]).sum::<f64>() / cell.len() as f64
            });
            let free = || {
                cell.iter().zip(&gradients).filter_map(|(&node, &gradient)| Some((numbers[node]?, gradient)))
            };
            for ((row, test), (column, trial)) in
                free().flat_map(|test| free().map(move |trial| (test, trial)))
            {
                for (i, j) in (0..components * components).map(|it| (it / components, it % components)) {
                    rows.push(row * components + i);
                    columns.push(column * components + j);
                    values.push(volume.abs() * form(&Pair { centre, test, trial }, i, j));
                }
            }
        }
        Matrix::from_triplets([count * components; 2], &rows, &columns, &values).unwrap()
    }

    pub fn diffusion(&self, coefficient: impl Fn(Point) -> f64) -> Matrix {
        self.assemble(1, true, |pair, _, _| coefficient(pair.centre) * pair.gradients())
    }

    pub fn poisson(&self) -> Matrix {
        self.diffusion(|_| 1.0)
    }

    /// Both of Lamé's parameters are 1.
    pub fn elasticity(&self) -> Matrix {
        self.assemble(self.axes, true, |pair, i, j| {
            pair.test[i] * pair.trial[j] + pair.test[j] * pair.trial[i] + f64::from(i == j) * pair.gradients()
        })
    }
}
