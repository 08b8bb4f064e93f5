import numpy as np
from hypothesis import given
from hypothesis.extra import numpy as arrays

from stillwatch.messages import wire

KINDS = arrays.floating_dtypes() | arrays.integer_dtypes() | arrays.unicode_string_dtypes()


@given(arrays.arrays(KINDS, arrays.array_shapes(min_dims=0, min_side=0)))
def test_an_array_comes_back_as_it_went(array):
    back = wire.unpack_arrays(wire.pack_arrays({"a": array.T}))["a"]
    assert (back.dtype, back.shape) == (array.dtype, array.T.shape)
    np.testing.assert_array_equal(back, array.T)


def test_a_face_comes_back_nearly_as_it_went(orl_faces):
    face = orl_faces["s05"][0]
    back = wire.unpack_face(wire.pack_face(face))
    assert np.abs(back.crop.astype(int) - face.crop).mean() < 1.5
    np.testing.assert_allclose([*back.box, *back.landmarks.flat], [*face.box, *face.landmarks.flat])
