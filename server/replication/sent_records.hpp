#pragma once

#include "core/check.hpp"
#include "session/pacing/ack_history.hpp"

#include <cstring>
#include <span>
#include <utility>
#include <vector>

namespace lpl {

/// One record in a datagram.
struct SentRecord {
    uint16_t handle;
    /// An lpl_record_kind.
    uint8_t kind;
    /// For the last part of a record that was cut: how many packets before this one hold the others.
    uint8_t earlier_parts;
    /// Of the entity's fields.
    uint32_t version;
};

/// The records that one client has been sent, until it is known whether each arrived.
class SentRecords {
public:
    /// With room for what a usual link has in flight, so that a steady tick does not allocate.
    SentRecords() {
        datagrams_.reserve(16);
        records_.reserve(256);
    }

    void clear() {
        datagrams_.clear();
        records_.clear();
    }

    [[gnu::always_inline]] void prefetch() const {
        __builtin_prefetch(datagrams_.data(), 1);
        for (size_t index = 0; index < records_.size(); index += 64 / sizeof(SentRecord)) {
            __builtin_prefetch(&records_[index], 1);
        }
    }

    /// Sequences must rise.
    void add(uint64_t sequence, uint64_t now_ns, std::span<const SentRecord> records) {
        LPL_ASSERT(datagrams_.empty() || sequence > datagrams_.back().sequence);
        datagrams_.push_back({sequence, now_ns, static_cast<uint32_t>(records.size()), false});
        records_.insert(records_.end(), records.begin(), records.end());
    }

    /// Calls judge(record, sequence, arrived) for each record that is acknowledged, or whose datagram a later
    /// one has overtaken, or that has waited for `timeout_ns`. One that was taken for lost may yet arrive,
    /// and is then judged again.
    template <class Judge>
    void settle(const AckHistory& acknowledged, uint64_t newest_acknowledged, uint64_t now_ns,
                uint64_t timeout_ns, Judge judge) {
        size_t kept_datagrams = 0;
        size_t kept_records = 0;
        size_t first = 0;
        for (Datagram datagram : datagrams_) {
            const std::span<const SentRecord> records(records_.data() + first, datagram.count);
            const bool is_surplus = records_.size() - first > most_records;
            first += datagram.count;
            const bool arrived = acknowledged.has(datagram.sequence);
            const bool is_overdue = datagram.sequence < newest_acknowledged ||
                                    now_ns - datagram.sent_ns >= timeout_ns || is_surplus;
            if (arrived || (is_overdue && !std::exchange(datagram.is_given_up, true))) {
                for (const SentRecord& record : records) {
                    bool is_whole = arrived;
                    for (uint64_t part = 1; part <= record.earlier_parts; ++part) {
                        is_whole = is_whole && acknowledged.has(datagram.sequence - part);
                    }
                    judge(record, datagram.sequence, is_whole);
                }
            }
            const bool may_yet_arrive = !is_surplus &&
                                        datagram.sequence + most_overtaken > newest_acknowledged &&
                                        now_ns - datagram.sent_ns < most_timeouts * timeout_ns;
            if (!arrived && (!datagram.is_given_up || may_yet_arrive)) {
                std::memmove(records_.data() + kept_records, records.data(), records.size_bytes());
                kept_records += records.size();
                datagrams_[kept_datagrams++] = datagram;
            }
        }
        datagrams_.resize(kept_datagrams);
        records_.resize(kept_records);
    }

    [[nodiscard]] size_t memory_bytes() const {
        return datagrams_.capacity() * sizeof(Datagram) + records_.capacity() * sizeof(SentRecord);
    }

private:
    /// Bounds the memory for a client that acknowledges nothing.
    static constexpr size_t most_records = 32'768;
    static constexpr uint64_t most_overtaken = 16;
    static constexpr uint64_t most_timeouts = 8;

    struct Datagram {
        uint64_t sequence;
        uint64_t sent_ns;
        uint32_t count;
        bool is_given_up;
    };

    std::vector<Datagram> datagrams_;
    std::vector<SentRecord> records_;
};

} // namespace lpl
