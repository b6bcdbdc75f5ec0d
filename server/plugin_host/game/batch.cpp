#include "plugin_host/game/batch.hpp"

#include "core/check.hpp"
#include "world/chunks/column_word.hpp"

namespace lpl {
namespace {

// A trial moves the origin by this, which shows up a system that takes a column for a place in the world.
constexpr auto trial_shift = static_cast<int32_t>(metres(48) + 12'345);

} // namespace

Batch::Batch(size_t slot_count) : columns_(slot_count) {
    space_.resize((slot_count + 1) * max_rows);
    bound_fields_.reserve(slot_count);
}

void Batch::run(Pass& pass, unsigned worker, Chunk& chunk, uint32_t ticks, uint32_t first,
                const uint32_t* rows, uint32_t count) {
    LPL_ASSERT(count != 0 && count <= max_rows);
    LPL_ASSERT(rows != nullptr
                   ? std::all_of(rows, rows + count, [&](uint32_t each) { return each < chunk.size(); })
                   : first + count <= chunk.size());
    pass_ = &pass;
    chunk_ = &chunk;
    first_ = first;
    rows_ = rows;
    count_ = count;
    const bool is_trial = pass.kind == Pass::Kind::trial;
    const void* ids = chunk[column::id] + first;
    if (rows != nullptr) {
        scattered_.assign({rows, count});
        copy_out(column::id, room(columns_.size()));
        ids = room(columns_.size());
    }
    const int64_t shift = is_trial ? trial_shift : 0;
    lpl_call call(pass, worker, 0, this);
    const lpl_batch batch{sizeof batch,
                          count,
                          &call,
                          static_cast<const uint64_t*>(ids),
                          to_abi(chunk.origin() - WideVec3{shift, shift, shift}),
                          ticks};
    {
        const PluginCall running(pass.routine.site,
                                 {pass.simulation.tick(), (*chunk_)[column::id][row(0)], count});
        pass.routine.system->declared->run(pass.routine.plugin.user, &batch);
    }

    bool wrote = false;
    for (const auto [field, use] : bound_fields_) {
        std::byte* const values = std::exchange(columns_[use.slot], nullptr);
        if (use.writes && field->type == LPL_TYPE_ENTITY && call.has_spawned(call.first_provisional_id)) {
            defer_provisional_ids(call, *field, reinterpret_cast<uint64_t*>(values));
        }
        if (use.writes && field->kind == Field::Kind::rotation) {
            defer_fixture_rotations(call, *field, values);
        }
        if (use.writes && pass.kind != Pass::Kind::plain) {
            pass.digest += digest(*field, values);
        }
        if (use.writes && !is_trial && values == room(use.slot)) {
            copy_back(*field, values, worker);
        }
        wrote |= use.writes;
    }
    bound_fields_.clear();
    if (wrote) {
        call.world.mark_changed(worker, chunk);
    }
}

void* Batch::column(const Field& field, SystemPlan::Use use) {
    LPL_ASSERT(use.reads && use.slot < columns_.size());
    std::byte*& values = columns_[use.slot];
    if (values != nullptr) {
        return values;
    }
    bound_fields_.push_back({&field, use});
    if (!chunk_->has(field.place.group)) {
        values = room(use.slot);
        std::memset(values, 0, size_t{count_} * field.place.bytes);
    } else if (rows_ == nullptr && (!use.writes || field.kind == Field::Kind::game)) {
        values = chunk_->raw(field.place) + size_t{first_} * field.place.bytes;
    } else {
        values = room(use.slot);
        copy_out(field.place, values);
    }
    if (pass_->kind == Pass::Kind::trial && field.kind == Field::Kind::position) {
        std::for_each_n(reinterpret_cast<int32_t*>(values), count_,
                        [](int32_t& value) { value += trial_shift; });
    }
    // The old values are subtracted, so that a row which keeps its value counts the same as a row whose
    // column was never asked for.
    if (use.writes && pass_->kind != Pass::Kind::plain) {
        pass_->digest -= digest(field, values);
    }
    return values;
}

void Batch::defer_provisional_ids(const lpl_call& call, const Field& field, uint64_t* values) const {
    const lpl_field_id handle{static_cast<uint32_t>(&field - call.declarations.fields().data() + 1)};
    for (uint32_t index = 0; index < count_; ++index) {
        if (call.has_spawned(values[index])) {
            const EntityId id = (*chunk_)[column::id][row(index)];
            pass_->command_buffer.push(
                call.worker, {pass_->routine.rank, static_cast<uint64_t>(id)}, id,
                plugin_edit::SetField{handle, 0, static_cast<int64_t>(std::exchange(values[index], 0))});
        }
    }
}

// A fixture collides as it is rotated, so queries on other threads are reading the value.
void Batch::defer_fixture_rotations(const lpl_call& call, const Field& field, std::byte* values) const {
    const lpl_field_id handle{static_cast<uint32_t>(&field - call.declarations.fields().data() + 1)};
    for (uint32_t index = 0; index < count_; ++index) {
        const EntityView entity{chunk_, row(index)};
        const PackedQuat& old = entity[column::rotation];
        std::byte* const value = values + size_t{index} * sizeof old;
        if ((entity[column::traits] & trait::fixture) != 0 && std::memcmp(value, &old, sizeof old) != 0) {
            const EntityId id = entity[column::id];
            pass_->command_buffer.push(call.worker, {pass_->routine.rank, static_cast<uint64_t>(id)}, id,
                                       plugin_edit::SetField{handle, 0, load_value(field.type, value)});
            std::memcpy(value, &old, sizeof old);
        }
    }
}

void Batch::copy_out(ColumnPlace place, std::byte* to) const {
    const std::byte* const from = chunk_->raw(place);
    if (rows_ == nullptr) {
        std::memcpy(to, from + size_t{first_} * place.bytes, size_t{count_} * place.bytes);
        return;
    }
    scattered_.gather(from, place.bytes, to);
}

void Batch::copy_back(const Field& field, const std::byte* from, unsigned worker) {
    std::byte* const to = chunk_->raw(field.place);
    const size_t value_bytes = field.place.bytes;
    if (field.kind == Field::Kind::game) {
        // A run of a game's own column is written where it lies.
        LPL_ASSERT(rows_ != nullptr);
        return scattered_.scatter(from, value_bytes, to);
    }
    const auto write_changed = [&](size_t in_dense, size_t in_column, size_t byte_count) {
        with_word(value_bytes, [&](auto word) {
            for (size_t offset = 0; offset < byte_count; offset += sizeof word) {
                const std::byte* const value = from + in_dense + offset;
                if (std::memcmp(to + in_column + offset, value, sizeof word) != 0) {
                    const auto changed_row = static_cast<uint32_t>((in_column + offset) / sizeof word);
                    write_field(pass_->simulation.world(), worker, {chunk_, changed_row}, field,
                                load_value(field.type, value));
                }
            }
        });
    };
    if (rows_ == nullptr) {
        return write_changed(0, first_ * value_bytes, count_ * value_bytes);
    }
    // Few rows change in a tick, so a whole block is compared first.
    scattered_.for_each_piece(
        value_bytes, [from, to, &write_changed](size_t in_dense, size_t in_column, size_t byte_count) {
            if (std::memcmp(to + in_column, from + in_dense, byte_count) != 0) [[unlikely]] {
                write_changed(in_dense, in_column, byte_count);
            }
        });
}

uint64_t Batch::digest(const Field& field, const std::byte* values) const {
    const uint64_t salt = mix64(static_cast<uint64_t>(field.place.group) << 16 | field.place.offset);
    uint64_t sum = 0;
    for (uint32_t index = 0; index < count_; ++index) {
        const auto id = static_cast<uint64_t>((*chunk_)[column::id][row(index)]);
        sum +=
            mix64(mix64(salt + id) +
                  static_cast<uint64_t>(load_value(field.type, values + size_t{index} * field.place.bytes)));
    }
    return sum;
}

} // namespace lpl
