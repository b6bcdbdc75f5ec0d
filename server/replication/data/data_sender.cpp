#include "replication/data/data_sender.hpp"

#include "session/pacing/ack_history.hpp"
#include "world/sight.hpp"

#include <algorithm>

namespace lpl {
namespace {

constexpr uint32_t keys_per_handle = 1U << 16;
constexpr uint32_t first_table_key = LPL_MAX_HANDLES * keys_per_handle;
constexpr uint32_t sweep_key = UINT32_MAX;
static_assert(LPL_MAX_FIELDS <= keys_per_handle && LPL_MAX_HANDLES <= UINT32_MAX / keys_per_handle);

// A patch repeats all that is unacknowledged. A longer message waits for the answer to the one before.
constexpr size_t most_repeated_bytes = 128;
constexpr uint8_t most_timeout_doublings = 3;
// After a handoff the view takes a while to fill, and a client that keeps getting more must not wait for
// good.
constexpr uint64_t earliest_sweep_ns = 1'000'000'000;
constexpr uint64_t latest_sweep_ns = 10'000'000'000;

// Returns the length. With a null `at` it only measures.
size_t write_value_message(uint8_t* at, const lpl_value_head& head, const BytesValue* value, uint32_t base) {
    std::array<uint8_t, LPL_DATA_MAX_HEAD_BYTES> unused;
    size_t length = lpl_value_head_write(at != nullptr ? at : unused.data(), &head);
    const auto append = [&](uint32_t offset, uint32_t size) {
        if (at != nullptr) {
            std::memcpy(at + length, value->bytes().data() + offset, size);
        }
        length += size;
    };
    if (head.kind == LPL_VALUE_WHOLE) {
        append(0, head.size);
    } else if (head.kind == LPL_VALUE_PATCH) {
        uint32_t end = 0;
        value->for_each_change(base, [&](uint32_t offset, uint32_t size) {
            length +=
                lpl_value_run_head_write(at != nullptr ? at + length : unused.data(), offset - end, size);
            append(offset, size);
            end = offset + size;
        });
    }
    return length;
}

} // namespace

void DataSender::reset(bool handed_off) {
    *this = DataSender(*source_);
    handed_off_ = handed_off;
    sweep_ = handed_off && source_->fields().layout().has_bytes_fields ? Sweep::wanted : Sweep::none;
}

DataSender::Item* DataSender::find(uint32_t key) {
    const auto at = std::ranges::lower_bound(items_, key, {}, &Item::key);
    return at != items_.end() && at->key == key ? &*at : nullptr;
}

// Starts the item afresh: nothing that is on its way counts, or is sent again.
void DataSender::aim(Item& item, uint32_t slot) {
    if (item.is_in_transfer) {
        transfers_.cancel(item.key);
    }
    item.slot = slot;
    item.epoch = ++last_epoch_;
    item.in_flight = 0;
    item.has_base = item.is_in_transfer = false;
    item.is_due = true;
}

void DataSender::enqueue(Item& item) {
    if (item.is_due && !item.is_queued && !item.is_in_transfer) {
        item.is_queued = true;
        queue_.push_back(item.key);
    }
}

// The client holds nothing of it.
void DataSender::erase(const Item& item) {
    if (item.is_queued) {
        std::erase(queue_, item.key);
        stalled_ = 0;
    }
    held_bytes_ -= item.held_bytes;
    items_.erase(items_.begin() + (&item - items_.data()));
}

void DataSender::drop_values(uint32_t first_key, uint32_t end_key) {
    auto index =
        static_cast<size_t>(std::ranges::lower_bound(items_, first_key, {}, &Item::key) - items_.begin());
    while (index < items_.size() && items_[index].key < end_key) {
        Item& item = items_[index];
        if (item.held_bytes == 0) {
            erase(item);
            continue;
        }
        if (item.slot != no_index) {
            aim(item, no_index);
            enqueue(item);
        }
        ++index;
    }
}

void DataSender::follow(uint32_t handle, uint32_t slot, uint64_t access) {
    LPL_ASSERT(handle < LPL_MAX_HANDLES);
    const FieldStore& fields = source_->fields();
    uint32_t next_key = handle * keys_per_handle;
    for (const BytesValue& value : fields.bytes_values(slot)) {
        if (value.bytes().empty() || !fields.layout().fields[value.field()].is_in(access)) {
            continue;
        }
        const uint32_t key = handle * keys_per_handle + value.field();
        drop_values(std::exchange(next_key, key + 1), key);
        auto item = std::ranges::lower_bound(items_, key, {}, &Item::key);
        if (item == items_.end() || item->key != key) {
            item = items_.insert(item, Item{.key = key});
        }
        const uint32_t steps = value.version() - item->version;
        if (item->slot != slot || fields.first_version(slot) - item->version - 1 < steps) {
            aim(*item, slot);
        }
        item->version = value.version();
        item->is_due = item->is_due || steps != 0;
        enqueue(*item);
    }
    drop_values(next_key, (handle + 1) * keys_per_handle);
}

void DataSender::forget(uint32_t handle) {
    LPL_ASSERT(handle < LPL_MAX_HANDLES);
    drop_values(handle * keys_per_handle, (handle + 1) * keys_per_handle);
}

void DataSender::update(const Viewer& viewer, const AckHistory& acknowledged, uint64_t now_ns,
                        uint64_t timeout_ns) {
    now_ns_ = now_ns;
    stalled_ = 0;
    settle_flights(acknowledged, timeout_ns);
    transfers_.age();
    update_tables(viewer);
    update_sweep();
}

void DataSender::settle_flights(const AckHistory& acknowledged, uint64_t timeout_ns) {
    const uint64_t patience_ns = timeout_ns << timeouts_;
    bool any_arrived = false;
    bool any_timed_out = false;
    size_t kept = 0;
    for (const Flight& flight : flights_) {
        LPL_ASSERT(flight.sequence != 0);
        const bool arrived = acknowledged.has(flight.sequence);
        if (!arrived && !acknowledged.has_passed(flight.sequence)) {
            if (now_ns_ - flight.sent_ns < patience_ns) {
                flights_[kept++] = flight;
                continue;
            }
            any_timed_out = true;
        }
        any_arrived = any_arrived || arrived;
        if (flight.span.count == 0) {
            settle(flight.receipt, arrived, false);
        } else if (const std::optional<DataReceipt> receipt = transfers_.settle(flight.span, arrived)) {
            settle(*receipt, true, true);
        }
    }
    flights_.resize(kept);
    if (any_arrived) {
        timeouts_ = 0;
    } else if (any_timed_out && timeouts_ < most_timeout_doublings) {
        ++timeouts_;
    }
}

void DataSender::settle(const DataReceipt& receipt, bool arrived, bool was_transfer) {
    if (receipt.key == sweep_key) {
        sweep_ = arrived ? Sweep::none : Sweep::due;
        return;
    }
    Item* const item = find(receipt.key);
    if (item == nullptr || item->epoch != receipt.epoch) {
        return;
    }
    if (was_transfer) {
        item->is_in_transfer = false;
    } else {
        LPL_ASSERT(item->in_flight != 0);
        --item->in_flight;
    }
    if (item->key >= first_table_key) {
        if (arrived) {
            TableProgress& progress = tables_[item->key - first_table_key];
            progress.acknowledged = progress.sent;
            item->held_bytes = receipt.held_bytes;
        }
        return;
    }
    const bool is_latest = receipt.version == item->version;
    if (!arrived) {
        item->is_due = item->is_due || is_latest;
    } else if (item->slot == no_index) {
        erase(*item);
        return;
    } else {
        if (!item->has_base || is_later_version(receipt.version, item->base)) {
            item->base = receipt.version;
            item->has_base = true;
        }
        if (is_latest) {
            held_bytes_ -= std::exchange(item->held_bytes, receipt.held_bytes) - receipt.held_bytes;
        }
    }
    enqueue(*item);
}

void DataSender::update_tables(const Viewer& viewer) {
    const uint32_t count = source_->table_count();
    for (auto handle = static_cast<uint32_t>(tables_.size()); handle < count; ++handle) {
        tables_.emplace_back();
        items_.push_back({.key = first_table_key + handle, .held_bytes = handed_off_ ? 1U : 0U});
    }
    for (uint32_t handle = 0; handle < count; ++handle) {
        const TableMirror& mirror = source_->table(handle);
        Item& item = items_[items_.size() - count + handle];
        LPL_ASSERT(item.key == first_table_key + handle);
        const bool may_see = mirror.is_for_everyone() || viewer.in_group(mirror.group());
        if (may_see != (item.slot != no_index)) {
            aim(item, may_see ? 0 : no_index);
            tables_[handle] = {};
        }
        const bool differs = may_see ? mirror.has_news_for(tables_[handle].acknowledged) &&
                                           (item.held_bytes != 0 || !mirror.empty())
                                     : item.held_bytes != 0;
        // One message at a time, so each change is sent once.
        item.is_due = differs && item.in_flight == 0 && !item.is_in_transfer;
        enqueue(item);
    }
}

void DataSender::update_sweep() {
    if (sweep_ == Sweep::wanted) {
        sweep_ = Sweep::waiting;
        handed_off_ns_ = now_ns_;
    }
    const uint64_t waited_ns = now_ns_ - handed_off_ns_;
    const auto has_arrived = [](const Item& item) {
        return item.has_base || item.slot == no_index || item.key >= first_table_key;
    };
    if (sweep_ == Sweep::waiting && waited_ns >= earliest_sweep_ns &&
        (waited_ns >= latest_sweep_ns || std::ranges::all_of(items_, has_arrived))) {
        sweep_ = Sweep::due;
    }
}

size_t DataSender::write(std::span<uint8_t> room) {
    if (!has_backlog()) {
        return 0;
    }
    room = room.first(std::min<size_t>(room.size(), LPL_WIRE_MAX_PAYLOAD_BYTES));
    const size_t room_bytes = room.size();
    if (sweep_ == Sweep::due && room_bytes >= LPL_SECTION_HEADER_BYTES) {
        room = room.subspan(lpl_section_finish(room.data(), LPL_SECTION_VALUE, 0));
        flights_.push_back({0, now_ns_, {.key = sweep_key}, {}});
        sweep_ = Sweep::sent;
    }
    // Short messages go first, so that they arrive with their entity, but not twice in a row if that leaves
    // the long ones nothing.
    bool has_parts = parts_first_ && write_parts(room);
    write_queue(room);
    has_parts = write_parts(room) || has_parts;
    if (room_bytes >= least_room_bytes) {
        parts_first_ = !has_parts && transfers_.has_backlog();
    }
    return room_bytes - room.size();
}

// Returns whether it wrote any.
bool DataSender::write_parts(std::span<uint8_t>& room) {
    const size_t room_bytes = room.size();
    while (transfers_.has_backlog() && room.size() >= least_room_bytes && flights_.size() < max_flights) {
        Transfers::Span span;
        room = room.subspan(transfers_.write(room, span));
        flights_.push_back({0, now_ns_, {}, span});
    }
    return room.size() != room_bytes;
}

void DataSender::write_queue(std::span<uint8_t>& room) {
    size_t next = stalled_;
    for (; next < queue_.size() && flights_.size() < max_flights; ++next) {
        Item* const item = find(queue_[next]);
        LPL_CHECK(item != nullptr && item->is_queued && !item->is_in_transfer);
        const Turn turn = !item->is_due                  ? Turn::done
                          : item->key >= first_table_key ? write_table(*item, room)
                                                         : write_value(*item, room);
        if (turn == Turn::no_room) {
            break;
        }
        if (turn == Turn::stalled) {
            queue_[stalled_++] = item->key;
        } else {
            item->is_queued = false;
        }
    }
    queue_.erase(queue_.begin() + static_cast<ptrdiff_t>(stalled_),
                 queue_.begin() + static_cast<ptrdiff_t>(next));
}

DataSender::Turn DataSender::write_value(Item& item, std::span<uint8_t>& room) {
    lpl_value_head head{item.key / keys_per_handle, item.key % keys_per_handle, LPL_VALUE_EMPTY, 0, 0};
    const BytesValue* value = nullptr;
    if (item.slot != no_index) {
        const std::span<const BytesValue> values = source_->fields().bytes_values(item.slot);
        const auto at =
            std::ranges::lower_bound(values, static_cast<uint16_t>(head.field), {}, &BytesValue::field);
        // Only follow() knows whether the client may have a later version.
        if (at == values.end() || at->field() != head.field || at->version() != item.version) {
            return Turn::done;
        }
        value = &*at;
        head.kind = LPL_VALUE_WHOLE;
        head.size = static_cast<uint32_t>(value->bytes().size());
        head.id = static_cast<uint64_t>(source_->fields().id(item.slot));
    }
    const uint32_t held_bytes = value != nullptr ? head.size + LPL_DATA_OVERHEAD_BYTES : 0;
    const uint32_t added_bytes = std::max(held_bytes, item.held_bytes) - item.held_bytes;
    if (held_bytes_ + added_bytes > size_t{LPL_DATA_MAX_HELD_BYTES}) {
        return Turn::stalled;
    }

    size_t body_bytes = write_value_message(nullptr, head, value, 0);
    if (value != nullptr && value->has_elements() && item.has_base) {
        lpl_value_head patch = head;
        patch.kind = LPL_VALUE_PATCH;
        if (const size_t bytes = write_value_message(nullptr, patch, value, item.base); bytes < body_bytes) {
            head = patch;
            body_bytes = bytes;
        }
    }
    if (item.in_flight != 0 && body_bytes > most_repeated_bytes) {
        // It is queued again when that is settled.
        return Turn::done;
    }
    const Turn turn = write_message(
        item, LPL_SECTION_VALUE, held_bytes, body_bytes,
        [&](uint8_t* body) { write_value_message(body, head, value, item.base); }, room);
    if (turn == Turn::done) {
        item.held_bytes += added_bytes;
        held_bytes_ += added_bytes;
    }
    return turn;
}

DataSender::Turn DataSender::write_table(Item& item, std::span<uint8_t>& room) {
    const uint32_t handle = item.key - first_table_key;
    if (item.slot == no_index) {
        std::array<uint8_t, LPL_DATA_MAX_HEAD_BYTES> head;
        const size_t bytes = lpl_table_head_write(head.data(), handle, LPL_TABLE_FIRST | LPL_TABLE_LAST);
        return write_message(
            item, LPL_SECTION_TABLE, 0, bytes, [&](uint8_t* body) { std::memcpy(body, head.data(), bytes); },
            room);
    }
    const TableMirror& mirror = source_->table(handle);
    const TableMirror::Batch batch = mirror.plan(tables_[handle].acknowledged);
    const Turn turn = write_message(
        item, LPL_SECTION_TABLE, 1, batch.bytes, [&](uint8_t* body) { mirror.write(batch, body); }, room);
    if (turn == Turn::done) {
        tables_[handle].sent = batch.to;
        item.held_bytes = 1;
    }
    return turn;
}

DataSender::Turn DataSender::write_message(Item& item, unsigned type, uint32_t held_bytes, size_t body_bytes,
                                           FunctionRef<void(uint8_t*)> write_body, std::span<uint8_t>& room) {
    const DataReceipt receipt{item.key, item.epoch, item.version, held_bytes};
    if (LPL_SECTION_HEADER_BYTES + body_bytes <= room.size()) {
        write_body(room.data() + LPL_SECTION_HEADER_BYTES);
        room = room.subspan(lpl_section_finish(room.data(), type, body_bytes));
        flights_.push_back({0, now_ns_, receipt, {}});
        ++item.in_flight;
    } else if (room.size() < least_room_bytes) {
        return Turn::no_room;
    } else if (!transfers_.has_room()) {
        return Turn::stalled;
    } else {
        write_body(transfers_.start(receipt, type, body_bytes));
        item.is_in_transfer = true;
    }
    item.is_due = false;
    return Turn::done;
}

void DataSender::note_sent(uint64_t sequence) {
    LPL_ASSERT(sequence != 0);
    for (auto flight = flights_.rbegin(); flight != flights_.rend() && flight->sequence == 0; ++flight) {
        flight->sequence = sequence;
    }
}

size_t DataSender::memory_bytes() const {
    return items_.capacity() * sizeof(Item) + tables_.capacity() * sizeof(TableProgress) +
           queue_.capacity() * sizeof(uint32_t) + flights_.capacity() * sizeof(Flight) +
           transfers_.memory_bytes();
}

} // namespace lpl
