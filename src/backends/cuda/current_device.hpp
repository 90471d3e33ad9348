#pragma once

// Which GPU the calling thread works on. A context takes hundreds of megabytes, so none may be left
// on a GPU that was not asked for. cudaSetDevice makes one, so the way back is by the driver API.

#include <cuda.h>

namespace descend::gpu {

/// Switches to a device, and at the end back to whatever context the caller had, or to none.
class CurrentDevice {
 public:
  explicit CurrentDevice(int device);
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice();

 private:
  CUcontext previous_ = nullptr;
};

/// A context that is current while it lives, and then goes. The runtime's own would stay.
class TrialContext {
 public:
  explicit TrialContext(int device);
  TrialContext(const TrialContext&) = delete;
  TrialContext& operator=(const TrialContext&) = delete;
  ~TrialContext();

 private:
  CUcontext context_ = nullptr;
};

}  // namespace descend::gpu
