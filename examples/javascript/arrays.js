// The protocol's arrays: maps of dtype, shape and little-endian bytes.

const TYPED_ARRAYS = {
  bool: Uint8Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  float32: Float32Array,
  float64: Float64Array,
};

// Returns the numbers as a flat list.
export function readArray({ dtype, data }) {
  // The bytes may lie at any offset in their frame, and a typed array must be aligned: copy them.
  const aligned = new Uint8Array(data).buffer;
  return Array.from(new TYPED_ARRAYS[dtype](aligned), Number);
}

export function writeArray(numbers, shape) {
  return { dtype: "float64", shape, data: new Uint8Array(Float64Array.from(numbers).buffer) };
}
