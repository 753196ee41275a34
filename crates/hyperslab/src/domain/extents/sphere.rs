//! Polygons on the unit sphere, whose edges follow great circles.

pub use crate::cf::Vector;

/// The Earth's, in metres.
pub const RADIUS: f64 = 6_371_000.0;

pub fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub fn cross(a: Vector, b: Vector) -> Vector {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

pub fn minus(a: Vector, b: Vector) -> Vector {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

/// The point of the sphere in the direction of a sum of vectors.
pub fn middle(vectors: &[Vector]) -> Vector {
    let sum = [0, 1, 2].map(|axis| vectors.iter().map(|vector| vector[axis]).sum::<f64>());
    let length = dot(sum, sum).sqrt();
    sum.map(|part| part / length)
}

/// The triangles that fan out from the first corner. Those that run clockwise count against the others.
pub fn triangles(corners: &[Vector]) -> impl Iterator<Item = [Vector; 3]> + '_ {
    corners.windows(2).skip(1).map(|edge| [corners[0], edge[0], edge[1]])
}

/// Negative where the corners run clockwise.
pub fn area(corners: &[Vector]) -> f64 {
    // The differences keep the digits of a small triangle.
    let of_triangle = |[a, b, c]: [Vector; 3]| {
        2.0 * dot(a, cross(minus(b, a), minus(c, a))).atan2(1.0 + dot(a, b) + dot(b, c) + dot(c, a))
    };
    triangles(corners).map(of_triangle).sum()
}
