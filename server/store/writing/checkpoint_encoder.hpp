#pragma once

#include "store/records/records.hpp"
#include "store/writing/capture.hpp"

#include <unordered_map>

namespace lpl {

/// Turns one Capture's cuts into records. It needs nothing of the simulation but the schema, so it can run
/// beside the ticks.
class CheckpointEncoder {
public:
    CheckpointEncoder(const Schema& schema, const Rules& rules)
        : schema_(schema), rules_digest_(rules.digest()) {}

    /// Gives the pieces that differ from the last cut's, and then the checkpoint. The next checkpoint builds
    /// on all of these records, so each must be written.
    void encode(Cut cut, uint64_t unix_seconds, FunctionRef<void(Record)> emit);

private:
    struct Written {
        uint64_t content = 0;
        uint64_t seal = 0;
        uint64_t hash = 0;
    };

    void encode(const RecordId& id, ByteView content, uint64_t hash, FunctionRef<void(Record)> emit);

    const Schema& schema_;
    uint64_t rules_digest_;
    Tick full_tick_ = 0;
    /// By key.
    std::unordered_map<uint64_t, Written> chunks_;
    std::unordered_map<uint64_t, Written> sections_;
};

/// Writes a checkpoint of all of the state, and waits for it.
[[nodiscard]] Result<> save_checkpoint(Store& store, Simulation& simulation, const Rules& rules,
                                       uint64_t unix_seconds);

} // namespace lpl
