// Each half of an MPI job fits a model of its own, to rows that each rank makes.

#include <mpi.h>

#include <descend/descend.hpp>
#include <iostream>
#include <vector>

int main(int argc, char** argv) try {
  int level = 0;  // After plain MPI_Init, descend may use only one thread.
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);

  // No rank alone could find the slope, which is 2 in one half and 3 in the other.
  const std::vector<double> x(10, rank);
  const std::vector<double> y(10, (2 + rank % 2) * rank);
  const auto ranks = descend::Communicator::of(MPI_Comm_c2f(half));
  const auto fit = descend::train(descend::Dataset::dense(x, 1, y),
                                  {.loss = descend::Loss::squared_error, .communicator = ranks});
  if (ranks.rank() == 0) std::cout << "slope " << fit.model.coef[0] << '\n';
  MPI_Finalize();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
