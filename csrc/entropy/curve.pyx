"""A convex function in a row of a program, kept in the matrix as its tangent.

A curve is g(x, λ) = λ Σ term(shift + x / λ), over ``count`` columns x from ``first`` and the column ``mass``.
Being homogeneous, g equals its gradient times (x, λ), so the tangent has no constant. Its Hessian is diagonal
in the directions dx - (x / λ) dλ. Where λ is fixed those are the columns; otherwise each is a free row, a
*bend*, scaled to a curvature of 1 so that no regularization softens it.
"""

from libc.math cimport sqrt

from convexdet._core.base.arrays cimport read_doubles
from convexdet._core.linalg.matrix cimport DenseMatrix, Lines, Matrix, SparseMatrix
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport dot, total
from convexdet._core.model.term cimport SmoothTerm


cdef Curve bind_curve(Arena memory, Program program, tuple stated) except *:
    """From (row, first, term, mass, shift, limit, first bend row or -1), which states row + g <= limit λ.

    The matrix holds a nonzero in each place that a tangent needs.
    """
    cdef Curve curve
    cdef Py_ssize_t i
    curve.row, curve.first, term, curve.mass, shift, curve.limit, curve.first_bend = stated
    curve.term, curve.count = <void*>term, (<SmoothTerm?>term).count
    curve.shift, curve.pair, curve.remainder = read_doubles(shift, curve.count), -1, 0.0
    curve.here, curve.trial = new_samples(memory, curve.count), new_samples(memory, curve.count)
    curve.homes = <Home*>memory.allocate(3 * curve.count + 1, sizeof(Home))
    curve.homes[curve.count] = find_home(program.A, curve.row, curve.mass)
    for i in range(curve.count):
        curve.homes[i] = find_home(program.A, curve.row, curve.first + i)
        if curve.first_bend >= 0:
            curve.homes[curve.count + 2 * i + 1] = find_home(program.A, curve.first_bend + i, curve.first + i)
            curve.homes[curve.count + 2 * i + 2] = find_home(program.A, curve.first_bend + i, curve.mass)
    return curve


cdef int write_tangent(Curve* curve, const double* x) except -1 nogil:
    """Write the gradient at x into the matrix."""
    cdef Py_ssize_t i, count = curve.count
    cdef double per_mass = 1.0 / x[curve.mass]
    sample(curve, x, &curve.here)
    for i in range(count):
        write(curve.homes[i], curve.here.slope[i])
    cdef double from_x = per_mass * dot(count, curve.here.slope, x + curve.first)
    write(curve.homes[count], total(count, curve.here.value) - from_x - curve.limit)
    return 0


cdef void write_bends(Curve* curve, const double* x, double multiplier) noexcept nogil:
    """Write the rows whose squares sum to the Hessian of multiplier * g, at the point of the last tangent."""
    cdef Py_ssize_t i
    cdef Home* homes = curve.homes + curve.count + 1
    cdef double root, per_mass = 1.0 / x[curve.mass]
    for i in range(curve.count):
        root = sqrt(multiplier * per_mass * curve.here.curvature[i])
        write(homes[2 * i], root)
        write(homes[2 * i + 1], -root * per_mass * x[curve.first + i])


cdef int measure_remainder(Curve* curve, const double* x) except -1 nogil:
    """Find how far g lies above its tangent at x."""
    sample(curve, x, &curve.trial)
    curve.remainder = x[curve.mass] * excess_over_tangent(curve.count, &curve.here, &curve.trial)
    return 0


cdef double excess_over_tangent(Py_ssize_t count, const Samples* here, Samples* there) noexcept nogil:
    """The sum of the values ``there``, less the tangents from ``here``. Those values are spent."""
    subtract_tangent(count, here.point, here.value, here.slope, there.point, there.value)
    return total(count, there.value)


cdef int sample(const Curve* curve, const double* x, Samples* out) except -1 nogil:
    form_arguments(curve.count, curve.shift, x + curve.first, 1.0 / x[curve.mass], out.point)
    return (<SmoothTerm>curve.term).evaluate(0, curve.count, out.point, out.value, out.slope, out.curvature)


cdef Samples new_samples(Arena memory, Py_ssize_t count) except *:
    return Samples(memory.doubles(count), memory.doubles(count), memory.doubles(count), memory.doubles(count))


cdef Home find_home(Matrix A, Py_ssize_t i, Py_ssize_t j) except *:
    cdef double* entry
    if isinstance(A, DenseMatrix):
        entry = (<DenseMatrix>A).entries + i * A.columns + j
        return Home(entry, entry)
    return Home(find_entry(&(<SparseMatrix>A).by_row, i, j), find_entry(&(<SparseMatrix>A).by_column, j, i))


cdef double* find_entry(const Lines* lines, Py_ssize_t line, Py_ssize_t index) except NULL:
    cdef Py_ssize_t middle, low = lines.start[line], high = lines.start[line + 1]
    while low < high:
        middle = (low + high) // 2
        if lines.index[middle] == index:
            return lines.value + middle
        low, high = (middle + 1, high) if lines.index[middle] < index else (low, middle)
    raise IndexError("the matrix has no place for a curve's entry")


cdef inline void write(Home home, double value) noexcept nogil:
    home.by_row[0] = home.by_column[0] = value


cdef vectorized form_arguments(
    Py_ssize_t size, Source shift, Source x, double factor, Target out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        out[i] = shift[i] + factor * x[i]


cdef vectorized subtract_tangent(
    Py_ssize_t size, Source point, Source value, Source slope, Source new_point, Target new_value
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        new_value[i] -= value[i] + slope[i] * (new_point[i] - point[i])
