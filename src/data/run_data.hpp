// The data of a run: how it is opened for training, and what the run's folder remembers of it.
#pragma once

#include "data/provenance.hpp"
#include "platform/thread_pool.hpp"

namespace darkling {

/// A set whose only folder or file is called val or test is trained on all the same.
Dataset open_to_train(const DataPaths& data, DataHints hints, Findings& findings);
/// As runs up to version 0.2.0 opened it. A test set then stood in for a missing validation set.
Dataset open_as_early_run(const DataPaths& data, DataHints hints, Findings& findings);

/// Notes where a run's data is, both from its folder and in full, so that either or both may be moved.
void write_data_paths(const std::filesystem::path& folder, const DataPaths& data);
/// Throws if the run has no such note, or the data is not there.
DataPaths read_data_paths(const std::filesystem::path& folder);

/// Whether a folder is of such a run, which has a fingerprint of its data but no provenance.
bool is_early_run(const std::filesystem::path& folder);
/// Empty if the folder has none.
Provenance read_provenance(const std::filesystem::path& folder);
/// The same, but that of an early run is worked out again, if `data` has the files that it was trained on.
Provenance recall_provenance(const std::filesystem::path& folder, const DataPaths& data, const DataHints& hints,
                             ThreadPool& threads, const MessageHandler& warn);

}  // namespace darkling
