// Shows that check_spills.sh can fail: 1024 threads leave 64 registers each for 100 live values.
template <class T>
__global__ void __launch_bounds__(1024) hold_too_much(volatile T* values) {
  T held[100];
#pragma unroll
  for (int i = 0; i < 100; ++i) held[i] = values[i];
#pragma unroll
  for (int i = 0; i < 100; ++i) values[i] = held[99 - i];
}

template __global__ void hold_too_much<float>(volatile float*);
template __global__ void hold_too_much<double>(volatile double*);
