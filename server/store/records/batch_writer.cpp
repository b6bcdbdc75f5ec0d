#include "store/records/batch_writer.hpp"

namespace lpl {

void BatchWriter::add(Record record) {
    bytes_ += record.blob.size();
    records_.push_back(std::move(record));
    if (bytes_ >= batch_bytes) {
        (void)finish();
    }
}

Result<> BatchWriter::finish() {
    if (status_ && !records_.empty()) {
        status_ = store_.write(records_, {});
    }
    records_.clear();
    bytes_ = 0;
    return status_;
}

} // namespace lpl
