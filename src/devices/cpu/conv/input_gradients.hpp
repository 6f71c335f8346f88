// A convolution's gradient with respect to its input: cuDNN's and oneDNN's backward data.
#pragma once

#include <vector>

#include "devices/cpu/conv/convolution.hpp"

namespace darkling::cpu {

/// Sends a convolution's gradient back to its input. That is itself a convolution, with the filters flipped and
/// channels swapped with filters. With a stride, the input pixels fall into phases, each reached by only some of the
/// taps; one small convolution per phase (the sub-pixel decomposition) avoids multiplying by inserted zeros.
class InputGradients {
 public:
  InputGradients(Processor& processor, const ConvolutionShape& shape, SharedFilters filters);

  std::string name() const;
  ScratchSize scratch() const;
  /// To be called before the first run, and after the filters have changed.
  void refresh(Processor& processor);
  void run(Workspace& workspace, const View& gradient, bool accumulate, const View& in_gradient) const;

 private:
  struct Phase {
    int y;
    int x;
    ConvolutionShape shape;
    std::vector<int> taps;  // The forward tap behind each of its own.
    SharedFilters filters;
    std::unique_ptr<ConvolutionMethod> method;  // Null if no tap reaches this phase.
  };

  void flip_filters(Processor& processor, const Phase& phase) const;

  ConvolutionShape shape_;
  FilterLayout layout_;
  SharedFilters filters_;
  std::vector<Phase> phases_;
};

}  // namespace darkling::cpu
