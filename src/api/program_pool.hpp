// Programs for any number of threads.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "runtime/backend.hpp"

namespace darkling {

/// Lends each caller a program of its own. There are as many as there have been callers at once.
class ProgramPool {
 public:
  explicit ProgramPool(std::unique_ptr<InferenceProgram> first) : first_(*first) { idle_.push_back(std::move(first)); }

  class Loan {
   public:
    explicit Loan(ProgramPool& pool) : pool_(pool) {
      const std::lock_guard lock(pool.mutex_);
      if (pool.idle_.empty()) pool.idle_.push_back(pool.first_.clone());
      program_ = std::move(pool.idle_.back());
      pool.idle_.pop_back();
    }
    ~Loan() {
      const std::lock_guard lock(pool_.mutex_);
      pool_.idle_.push_back(std::move(program_));
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;

    InferenceProgram& operator*() const { return *program_; }
    InferenceProgram* operator->() const { return program_.get(); }

   private:
    ProgramPool& pool_;
    std::unique_ptr<InferenceProgram> program_;
  };

 private:
  const InferenceProgram& first_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<InferenceProgram>> idle_;
};

}  // namespace darkling
