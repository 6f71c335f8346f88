// The part of Open MPI's binary interface that is used. It is the same in versions 3 to 5, and spelling it out lets
// Darkling be built without MPI.
#pragma once

#include "platform/shared_library.hpp"

namespace darkling {

struct OpenMpi {
  using Handle = void*;  // A communicator, a type, an operation or a request.

  static constexpr int kThreadSerialised = 2;
  static constexpr int kLongestError = 256;

  // Its plug-ins look for its symbols in the global scope.
  SharedLibrary library{"libmpi.so.40", "training on several ranks needs Open MPI (openmpi-bin)",
                        SharedLibrary::Scope::global};

  Handle world = library.address_of("ompi_mpi_comm_world");
  Handle errors_return = library.address_of("ompi_mpi_errors_return");
  Handle bytes = library.address_of("ompi_mpi_byte");
  Handle ints = library.address_of("ompi_mpi_int");
  Handle floats = library.address_of("ompi_mpi_float");
  Handle doubles = library.address_of("ompi_mpi_double");
  Handle sum = library.address_of("ompi_mpi_op_sum");
  Handle in_place = reinterpret_cast<Handle>(1);  // NOLINT(performance-no-int-to-ptr): that is its definition.

  template <class... Args>
  using Call = Imported<int(Args...)>;

  /// Takes its type from the member that it initialises.
  struct Lookup {
    const SharedLibrary& library;
    const char* name;

    template <class Function>
    operator Imported<Function>() const {
      return library.import <Function>(name);
    }
  };

  Call<int*> initialized = Lookup{library, "MPI_Initialized"};
  Call<int*, char***, int, int*> init_thread = Lookup{library, "MPI_Init_thread"};
  Call<> finalize = Lookup{library, "MPI_Finalize"};
  Call<int, char*, int*> error_string = Lookup{library, "MPI_Error_string"};
  Call<Handle, Handle> set_errhandler = Lookup{library, "MPI_Comm_set_errhandler"};
  Call<Handle, Handle*> duplicate = Lookup{library, "MPI_Comm_dup"};
  Call<Handle, int*> rank = Lookup{library, "MPI_Comm_rank"};
  Call<Handle, int*> size = Lookup{library, "MPI_Comm_size"};
  Call<Handle*, int*, void*> test = Lookup{library, "MPI_Test"};
  Call<Handle*> request_free = Lookup{library, "MPI_Request_free"};
  Call<const void*, int, Handle, int, int, Handle, Handle*> isend = Lookup{library, "MPI_Isend"};
  Call<int, int, Handle, int*, void*> iprobe = Lookup{library, "MPI_Iprobe"};
  Call<void*, int, Handle, int, int, Handle, void*> receive = Lookup{library, "MPI_Recv"};
  Call<Handle, Handle*> ibarrier = Lookup{library, "MPI_Ibarrier"};
  Call<void*, int, Handle, int, Handle, Handle*> ibcast = Lookup{library, "MPI_Ibcast"};
  Call<const void*, void*, int, Handle, Handle, Handle, Handle*> iallreduce = Lookup{library, "MPI_Iallreduce"};
  Call<const void*, int, Handle, void*, int, Handle, Handle, Handle*> iallgather = Lookup{library, "MPI_Iallgather"};
  Call<const void*, int, Handle, void*, const int*, const int*, Handle, Handle, Handle*> iallgatherv =
      Lookup{library, "MPI_Iallgatherv"};
};

}  // namespace darkling
