// The all-reduce of gradients between GPUs, by NCCL.
#include "devices/gpu/cuda/libraries.hpp"

#if __has_include(<nccl.h>)

#include <nccl.h>

#include <thread>

namespace darkling::gpu::cuda {
namespace {

struct Nccl {
  SharedLibrary library = load_toolkit_library("nccl", kNcclVersion);
  DARKLING_IMPORT(library, ncclGetErrorString);
  DARKLING_IMPORT(library, ncclGetUniqueId);
  DARKLING_IMPORT(library, ncclCommInitRank);
  DARKLING_IMPORT(library, ncclCommAbort);
  DARKLING_IMPORT(library, ncclCommGetAsyncError);
  DARKLING_IMPORT(library, ncclAllReduce);

  void check(const char* call, ncclResult_t status) const {
    if (status != ncclSuccess) fail("NCCL: {} failed: {}", call, ncclGetErrorString(status));
  }
  void call(const auto& function, auto... args) const { check(function.name, function(args...)); }
};

class NcclCommunicator final : public Communicator {
 public:
  NcclCommunicator(const Context& context, CUstream computing, const Peers& peers)
      : api_(context.api), peers_(peers), computing_(computing), summing_(context.make_stream()) {
    CUevent event = nullptr;
    api_.call(api_.cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    computed_ = context.own(event, api_.cuEventDestroy);

    ncclUniqueId id{};
    // The others wait for the broadcast, so they must get any failure through it too.
    ncclResult_t status = peers.rank == 0 ? nccl_.ncclGetUniqueId(&id) : ncclSuccess;
    peers.broadcast(std::as_writable_bytes(std::span(&id, 1)));
    peers.broadcast(std::as_writable_bytes(std::span(&status, 1)));
    nccl_.check(nccl_.ncclGetUniqueId.name, status);
    ncclComm_t communicator = nullptr;
    nccl_.call(nccl_.ncclCommInitRank, &communicator, peers.size, id, peers.rank);
    // Destroying would wait for the other ranks, which may be gone.
    communicator_ = context.own(communicator, nccl_.ncclCommAbort);
  }

  void start_sum(Address values, Index count) override {
    api_.call(api_.cuEventRecord, computed_.get(), computing_);
    api_.call(api_.cuStreamWaitEvent, summing_.get(), computed_.get(), 0);
    nccl_.call(nccl_.ncclAllReduce, pointer_to(values), pointer_to(values), count, ncclFloat, ncclSum,
               communicator_.get(), summing_.get());
  }

  // Waiting for the stream would never return if a rank had died.
  void finish_sums() override {
    CUresult status = CUDA_SUCCESS;
    while ((status = api_.cuStreamQuery(summing_.get())) == CUDA_ERROR_NOT_READY) {
      ncclResult_t failure = ncclSuccess;
      nccl_.call(nccl_.ncclCommGetAsyncError, communicator_.get(), &failure);
      nccl_.check(nccl_.ncclAllReduce.name, failure);
      peers_.require_alive();
      std::this_thread::yield();
    }
    api_.check(api_.cuStreamQuery.name, status);
  }

 private:
  const Api& api_;
  Nccl nccl_;
  Peers peers_;
  CUstream computing_;
  std::shared_ptr<CUstream_st> summing_;
  std::shared_ptr<CUevent_st> computed_;
  std::shared_ptr<ncclComm> communicator_;
};

}  // namespace

Linker open_nccl(const Context& context, CUstream stream) {
  const Nccl probe;
  return [&context, stream](const Peers& peers) { return std::make_unique<NcclCommunicator>(context, stream, peers); };
}

}  // namespace darkling::gpu::cuda

#else

namespace darkling::gpu::cuda {
Linker open_nccl(const Context& /*context*/, CUstream /*stream*/) { fail("this Darkling was built without NCCL"); }
}  // namespace darkling::gpu::cuda

#endif
