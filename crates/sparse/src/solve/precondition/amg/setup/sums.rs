//! A row of blocks that is being summed, in any order of columns.

const FREE: u32 = u32::MAX;
/// The table's places for each column in use. With so many, a search seldom takes a second step.
const SPARSENESS: usize = 16;

/// A hash table, since an array over all columns for each thread would take more memory than the result.
pub struct Sums {
    area: usize,
    len: usize,
    /// A column and the number of its block, or `FREE`.
    table: Vec<[u32; 2]>,
    /// The columns in use, each with its place in the table, and then room for at least one more.
    used: Vec<[u32; 2]>,
    /// A block for each element of `used`, row by row. Those that are not in use hold zeros.
    values: Vec<f64>,
}

impl Sums {
    /// For blocks of `area` values.
    pub fn new(area: usize) -> Self {
        Self {
            area,
            len: 0,
            table: vec![[FREE; 2]; 64 * SPARSENESS],
            used: vec![[0; 2]; 64],
            values: vec![0.0; 64 * area],
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The block in the column of `node`, which starts as zeros. The area is given again, so that it can be a constant.
    #[inline(always)]
    pub fn block(&mut self, node: usize, area: usize) -> &mut [f64] {
        if self.len == self.used.len() {
            self.grow();
        }
        // Whether a column is new cannot be predicted, so both cases do the same work.
        let place = self.place(node as u32);
        let [found, number] = self.table[place];
        let number = std::hint::select_unpredictable(found == FREE, self.len as u32, number);
        self.table[place] = [node as u32, number];
        self.used[self.len] = [node as u32, place as u32];
        self.len += usize::from(found == FREE);
        &mut self.values[number as usize * area..][..area]
    }

    /// The blocks in the order of their first use, or by column after [`sort`](Self::sort).
    #[inline(always)]
    pub fn blocks(&self, area: usize) -> impl Iterator<Item = (usize, &[f64])> {
        self.used[..self.len].iter().map(move |&[node, place]| {
            (node as usize, &self.values[self.table[place as usize][1] as usize * area..][..area])
        })
    }

    pub fn sort(&mut self) {
        self.used[..self.len].sort_unstable_by_key(|it| it[0]);
    }

    pub fn clear(&mut self) {
        self.used[..self.len].iter().for_each(|&[_, place]| self.table[place as usize][0] = FREE);
        self.values[..self.len * self.area].fill(0.0);
        self.len = 0;
    }

    #[inline(always)]
    fn place(&self, node: u32) -> usize {
        let mask = self.table.len() - 1;
        let mut place = (u64::from(node).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize & mask;
        // One test for a match or a free place, which the processor then predicts.
        while std::hint::black_box((self.table[place][0] ^ node).min(!self.table[place][0])) != 0 {
            place = (place + 1) & mask;
        }
        place
    }

    #[cold]
    fn grow(&mut self) {
        let old = std::mem::replace(&mut self.table, vec![[FREE; 2]; 2 * self.len * SPARSENESS]);
        for index in 0..self.len {
            let [node, before] = self.used[index];
            let place = self.place(node);
            (self.table[place], self.used[index][1]) = (old[before as usize], place as u32);
        }
        self.used.resize(2 * self.len, [0; 2]);
        self.values.resize(2 * self.len * self.area, 0.0);
    }
}
