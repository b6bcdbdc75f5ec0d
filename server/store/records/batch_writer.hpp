#pragma once

#include "store/store.hpp"

namespace lpl {

/// Writes records in batches, since a write costs a sync. After an error it drops the rest.
class BatchWriter {
public:
    static constexpr size_t batch_bytes = size_t{2} << 20;

    explicit BatchWriter(Store& store) : store_(store) {}

    void add(Record record);
    [[nodiscard]] const Result<>& status() const { return status_; }
    [[nodiscard]] Result<> finish();

private:
    Store& store_;
    std::vector<Record> records_;
    size_t bytes_ = 0;
    Result<> status_;
};

} // namespace lpl
