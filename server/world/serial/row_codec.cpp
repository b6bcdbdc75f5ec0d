// Entities as bytes. docs/storage-format.md has the layout.

#include "world/body.hpp"
#include "world/chunks/column_word.hpp"
#include "world/chunks/id_map.hpp"
#include "world/serial/entity_bundle.hpp"
#include "world/sight.hpp"

#include <set>

namespace lpl {
namespace {

constexpr uint8_t signed_bit = 0x80;
constexpr uint8_t blob_bit = 0x40;
constexpr int64_t ceiling_slack = metres(2000);
constexpr uint64_t top_bit = uint64_t{1} << 63;

bool is_at(ColumnPlace place, ColumnPlace other) {
    return place.group == other.group && place.offset == other.offset;
}

// What to add to a column's values, so that a position is the world's.
int64_t origin_for(ColumnPlace place, const Chunk& chunk) {
    return is_at(place, column::position[axis_x])   ? chunk.origin().x
           : is_at(place, column::position[axis_z]) ? chunk.origin().z
                                                    : 0;
}

// In the order of the rows, each widened to 64 bits.
void gather(const ColumnSpec& spec, std::span<const Rows> rows, uint64_t* values) {
    for (const Rows& some : rows) {
        const Chunk& chunk = some.chunk();
        if (!chunk.has(spec.place.group)) {
            values = std::fill_n(values, some.size(), 0);
            continue;
        }
        const auto origin = static_cast<uint64_t>(origin_for(spec.place, chunk));
        const std::byte* const from = chunk.raw(spec.place);
        with_word(spec.place.bytes, [&]<class Word>(Word word) {
            const uint64_t sign = spec.keeping.is_signed ? uint64_t{1} << (8 * sizeof word - 1) : 0;
            for (size_t row = 0; row < some.size(); ++row) {
                std::memcpy(&word, from + row * sizeof word, sizeof word);
                *values++ = (word ^ sign) - sign + origin;
            }
        });
    }
}

// Each value's distance from the lowest, as one plane for each byte. That leaves a compressor long runs.
void write_planes(ByteWriter& out, std::span<const uint64_t> values, bool is_signed, int least_width) {
    const uint64_t flip = is_signed ? top_bit : 0;
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    for (const uint64_t value : values) {
        low = std::min(low, value ^ flip);
        high = std::max(high, value ^ flip);
    }
    const int width = std::max(values.empty() ? 0 : (64 - std::countl_zero(high - low) + 7) / 8, least_width);
    low ^= flip;
    out.number(low);
    out.put(static_cast<uint8_t>(width));
    for (int shift = 0; shift < 8 * width; shift += 8) {
        std::ranges::transform(values, out.extend(values.size()),
                               [=](uint64_t value) { return static_cast<uint8_t>((value - low) >> shift); });
    }
}

// The planes number the distinct values from 1, in the order of their first use, and the values follow.
void write_blobs(ByteWriter& out, Column<BlobId> place, std::span<const Rows> rows,
                 std::span<const std::pair<EntityId, uint32_t>> order) {
    struct Numbered {
        EntityId id;
        uint64_t number = 0;
    };
    // One pool for all, since ids of different pools cannot be compared.
    BlobPool pool;
    std::vector<BlobId> ids;
    ids.reserve(order.size());
    for (const Rows& some : rows) {
        for (uint32_t row = 0; row < some.size(); ++row) {
            const BlobId id = EntityView{&some.chunk(), row}.value(place);
            ids.push_back(id != 0 ? pool.adopt(*some.chunk().blobs(), id) : 0);
        }
    }
    IdMap<Numbered> known;
    std::vector<BlobId> distinct;
    std::vector<uint64_t> numbers(order.size());
    for (size_t index = 0; index < order.size(); ++index) {
        if (const BlobId id = ids[order[index].second]; id != 0) {
            if (known.find(EntityId{id}) == nullptr) {
                distinct.push_back(id);
                known[EntityId{id}].number = distinct.size();
            }
            numbers[index] = known.find(EntityId{id})->number;
        }
    }
    write_planes(out, numbers, false, 0);
    out.number(distinct.size());
    for (const BlobId id : distinct) {
        out.list(pool.get(id));
    }
}

struct Planes {
    uint64_t low = 0;
    ByteView bytes;

    static Planes read(ByteReader& in, size_t count) {
        const uint64_t low = in.number();
        return {low, in.take(in.number(8) * count)};
    }

    void unpack(std::vector<uint64_t>& values) const {
        const size_t count = values.size();
        std::ranges::fill(values, low);
        for (size_t plane = 0; plane * count < bytes.size(); ++plane) {
            for (size_t row = 0; row < count; ++row) {
                values[row] += uint64_t{bytes[plane * count + row]} << 8 * plane;
            }
        }
    }
};

struct StoredColumn {
    const ColumnSpec* spec;
    bool is_signed;
    Planes planes;
    /// Of a blob column: what the numbers from 1 stand for.
    std::vector<ByteView> blobs;
};

bool is_written(const ColumnSpec& spec) {
    return spec.hashed && !is_at(spec.place, column::id);
}

// Only those in which some entity has a value, since whether a chunk has the others is an accident.
uint64_t groups_in_use(std::span<const Rows> rows, const Schema& schema) {
    uint64_t groups = Chunk::bit_of(ColumnGroup::dense);
    for (const Rows& some : rows) {
        schema.for_each_column(some.chunk().groups(schema) & ~groups, [&](const ColumnSpec& spec) {
            const std::span values(some.chunk().raw(spec.place), size_t{some.size()} * spec.place.bytes);
            if (spec.hashed &&
                std::ranges::any_of(values, [](std::byte part) { return part != std::byte{}; })) {
                groups |= Chunk::bit_of(spec.place.group);
            }
        });
    }
    return groups;
}

// The nearest value that the column holds.
uint64_t fit(uint64_t value, bool was_signed, const ColumnSpec& spec) {
    if (spec.place.bytes == 8) {
        const bool fits = was_signed == spec.keeping.is_signed || value < top_bit;
        return fits ? value : was_signed ? 0 : top_bit - 1;
    }
    const int bits = 8 * spec.place.bytes - (spec.keeping.is_signed ? 1 : 0);
    const int64_t most = (int64_t{1} << bits) - 1;
    const auto wide = static_cast<int64_t>(was_signed ? value : std::min(value, top_bit - 1));
    return static_cast<uint64_t>(std::clamp(wide, spec.keeping.is_signed ? -most - 1 : 0, most));
}

void store(EntityRow entity, ColumnPlace place, uint64_t value) {
    with_word(place.bytes, [&](auto word) {
        std::memcpy(entity.chunk->raw(place) + entity.row * sizeof word, &value, sizeof word);
    });
}

bool is_too_fast(int32_t speed) {
    return speed < -limits::max_speed || speed > limits::max_speed;
}

// What the step relies on. A force is saturated where it is used, so any will do.
std::string_view row_fault(EntityView entity) {
    constexpr uint32_t flags = trait::chosen | trait::large | trait::attached | trait::parent |
                               trait::background | trait::hibernated;
    const uint32_t traits = entity[column::traits];
    const Vec3 half_size = entity.half_size();
    const Vec3 velocity = entity.velocity();
    BodyDef body;
    body.position = entity.position();
    // The solver can press a body a little way through the world's ceiling.
    body.position.y -= body.position.y > limits::top ? ceiling_slack : 0;
    body.half_size = half_size;
    body.mass = {entity[column::mass]};
    body.traits = traits & trait::chosen;
    if (const std::string_view fault = body_fault(body); !fault.empty()) {
        return fault;
    }
    if (is_too_fast(velocity.x.raw) || is_too_fast(velocity.y.raw) || is_too_fast(velocity.z.raw) ||
        is_too_fast(entity[column::drive_x]) || is_too_fast(entity[column::drive_z])) {
        return "it is faster than a body can be";
    }
    if (!has_valid_view_numbers(entity)) {
        return "its view distance, view radius or priority is out of range";
    }
    const bool large = std::max(half_size.x, half_size.z).raw > limits::small_half_size;
    const bool sound = (traits & 0xffff & ~flags) == 0 && ((traits & trait::large) != 0) == large &&
                       trait::restitution(traits) <= 1 << trait::material_bits &&
                       ((traits & trait::fixed) == 0 || (traits & trait::attached) == 0);
    return sound ? "" : "its traits contradict each other";
}

// Turns the stored columns of some entities into rows: read_columns(), place(), fill(), fill_blobs() and then
// check().
class RowReader {
public:
    RowReader(const RowConfiguration& configuration, size_t count)
        : configuration_(configuration), values_(count), places_(count), owners_(count) {}

    void read_columns(ByteReader& in) {
        std::set<const ColumnSpec*> seen;
        for (size_t left = in.count(4); left != 0 && in.ok(); --left) {
            const ColumnSpec* spec = find_spec(in.text());
            const auto kind = in.get<uint8_t>();
            const bool is_blob = (kind & blob_bit) != 0;
            const Planes planes = Planes::read(in, values_.size());
            const size_t blob_count = is_blob ? in.count(2) : 0;
            std::vector<ByteView> blobs(in.require(blob_count <= values_.size()) ? blob_count : 0);
            std::ranges::generate(blobs, [&] { return in.bytes(); });
            if (spec != nullptr && is_written(*spec) && spec->is_blob == is_blob &&
                in.require(seen.insert(spec).second)) {
                columns_.push_back({spec, (kind & signed_bit) != 0, planes, std::move(blobs)});
                groups_ |= Chunk::bit_of(spec->place.group);
            }
        }
    }

    /// Gives each entity a blank row in its chunk. False if one is off the map.
    bool place(std::vector<Rows>& rows) {
        const StoredColumn* x = find(column::position[axis_x]);
        const StoredColumn* z = find(column::position[axis_z]);
        if (x == nullptr || z == nullptr) {
            return false;
        }
        std::vector<uint64_t> xs(values_.size());
        x->planes.unpack(xs);
        z->planes.unpack(values_);
        std::vector<std::pair<uint64_t, uint32_t>> order(values_.size());
        const auto coord_of = [&](size_t index) {
            return ChunkCoord{
                static_cast<int32_t>(static_cast<int64_t>(xs[index]) >> configuration_.chunk_shift),
                static_cast<int32_t>(static_cast<int64_t>(values_[index]) >> configuration_.chunk_shift)};
        };
        for (uint32_t index = 0; index < order.size(); ++index) {
            if (!position_fault({static_cast<int64_t>(xs[index]), 0, static_cast<int64_t>(values_[index])})
                     .empty()) {
                return false;
            }
            order[index] = {morton_key(coord_of(index)), index};
        }
        if (!std::ranges::is_sorted(order)) {
            std::ranges::sort(order);
        }
        const size_t first_new = rows.size();
        for (size_t first = 0, end = 0; first < order.size(); first = end) {
            while (end < order.size() && order[end].first == order[first].first) {
                ++end;
            }
            const ChunkCoord coord = coord_of(order[first].second);
            rows.emplace_back().reset(configuration_.schema, coord,
                                      origin_of(coord, configuration_.chunk_shift));
            rows.back().append_blank(static_cast<uint32_t>(end - first), groups_);
        }
        const auto* next = order.data();
        for (Rows& some : std::span(rows).subspan(first_new)) {
            for (uint32_t row = 0; row < some.size(); ++row) {
                owners_[next->second] = &some;
                places_[(next++)->second] = {&some.chunk(), row};
            }
        }
        return true;
    }

    /// False unless the ids rise.
    bool fill(const Planes& id_steps) {
        id_steps.unpack(values_);
        uint64_t id = 0;
        for (size_t index = 0; index < places_.size(); ++index) {
            if (values_[index] == 0 || __builtin_add_overflow(id, values_[index], &id)) {
                return false;
            }
            places_[index][column::id] = EntityId{id};
        }
        for (const auto& [spec, is_signed, planes, blobs] : columns_) {
            if (spec->is_blob) {
                continue;
            }
            planes.unpack(values_);
            for (size_t index = 0; index < places_.size(); ++index) {
                const auto origin = static_cast<uint64_t>(origin_for(spec->place, *places_[index].chunk));
                store(places_[index], spec->place, fit(values_[index] - origin, is_signed, *spec));
            }
        }
        configuration_.schema.for_each_column(groups_, [&](const ColumnSpec& spec) { complete(spec); });
        return true;
    }

    /// False if an entity refers to a value that is not there.
    bool fill_blobs() {
        for (const StoredColumn& stored : columns_) {
            if (!stored.spec->is_blob) {
                continue;
            }
            // Entities of many chunks may share a value, which must not take memory for each.
            BlobPool pool;
            std::vector<BlobId> ids(1);
            for (const ByteView bytes : stored.blobs) {
                ids.push_back(can_hold(stored.spec->sharing, bytes) ? pool.intern(bytes) : 0);
            }
            stored.planes.unpack(values_);
            for (size_t index = 0; index < places_.size(); ++index) {
                if (values_[index] >= ids.size()) {
                    return false;
                }
                if (const BlobId id = ids[values_[index]]; id != 0) {
                    store(places_[index], stored.spec->place, owners_[index]->blobs().adopt(pool, id));
                }
            }
        }
        return true;
    }

    Result<> check() const {
        for (const EntityRow entity : places_) {
            entity[column::traits] &= ~configuration_.without_traits;
            if (const std::string_view fault = row_fault(entity); !fault.empty()) {
                return fail("entity {}: {}", static_cast<uint64_t>(entity[column::id]), fault);
            }
        }
        return {};
    }

private:
    // Columns mostly come in the schema's order, and a game may have thousands to search.
    [[nodiscard]] const ColumnSpec* find_spec(std::string_view key) const {
        if (!columns_.empty()) {
            const ColumnSpec* last = columns_.back().spec;
            if (last != &configuration_.schema.columns(last->place.group).back() &&
                last[1].stored_name() == key) {
                return last + 1;
            }
        }
        return configuration_.schema.find_stored(key);
    }

    [[nodiscard]] const StoredColumn* find(ColumnPlace place) const {
        const auto found = std::ranges::find_if(
            columns_, [&](const StoredColumn& stored) { return is_at(stored.spec->place, place); });
        return found != columns_.end() ? &*found : nullptr;
    }

    void complete(const ColumnSpec& spec) const {
        if (!spec.watching.where) {
            return;
        }
        const Column<uint8_t> presence{*spec.watching.where};
        const bool is_presence = is_at(spec.place, presence);
        if (!is_presence && (spec.keeping.initial == 0 || find(spec.place) != nullptr)) {
            return;
        }
        for (const EntityRow entity : places_) {
            if (entity[presence] != 0) {
                store(entity, spec.place, is_presence ? 1 : static_cast<uint64_t>(spec.keeping.initial));
            }
        }
    }

    const RowConfiguration& configuration_;
    std::vector<StoredColumn> columns_;
    uint64_t groups_ = 0;
    std::vector<uint64_t> values_;
    std::vector<EntityRow> places_;
    std::vector<Rows*> owners_;
};

} // namespace

void write_rows(ByteWriter& out, std::span<const Rows> rows, const Schema& schema) {
    std::vector<std::pair<EntityId, uint32_t>> order;
    for (const Rows& some : rows) {
        for (const EntityId id : std::span(some.chunk()[column::id], some.size())) {
            order.emplace_back(id, order.size());
        }
    }
    std::ranges::sort(order);
    std::vector<uint64_t> sorted(order.size());
    uint64_t previous = 0;
    std::ranges::transform(order, sorted.begin(), [&](const auto& entry) {
        const auto id = static_cast<uint64_t>(entry.first);
        return id - std::exchange(previous, id);
    });
    out.number(order.size());
    // At least a byte each, so that a reader can hold the count against the length.
    write_planes(out, sorted, false, 1);

    const uint64_t groups = groups_in_use(rows, schema);
    size_t count = 0;
    schema.for_each_column(groups, [&](const ColumnSpec& spec) { count += is_written(spec) ? 1 : 0; });
    out.number(count);
    std::vector<uint64_t> values(order.size());
    schema.for_each_column(groups, [&](const ColumnSpec& spec) {
        if (is_written(spec) && spec.is_blob) {
            out.list(spec.stored_name());
            out.put(static_cast<uint8_t>(spec.place.bytes | blob_bit));
            write_blobs(out, {spec.place}, rows, order);
        } else if (is_written(spec)) {
            gather(spec, rows, values.data());
            std::ranges::transform(order, sorted.begin(),
                                   [&](const auto& entry) { return values[entry.second]; });
            out.list(spec.stored_name());
            out.put(static_cast<uint8_t>(spec.place.bytes | (spec.keeping.is_signed ? signed_bit : 0)));
            write_planes(out, sorted, spec.keeping.is_signed, 0);
        }
    });
}

Result<> read_rows(ByteReader& in, const RowConfiguration& configuration, std::vector<Rows>& rows) {
    const size_t count = in.count(1);
    if (count > configuration.max_rows) {
        return fail("it has more entities than the world has room for (raise world.max_entities)");
    }
    const Planes id_steps = Planes::read(in, count);
    RowReader reader(configuration, count);
    reader.read_columns(in);
    if (!in.ok()) {
        return fail("its entities are cut off or malformed");
    }
    if (!reader.place(rows)) {
        return fail("an entity has no position, or is past the world's edge");
    }
    if (!reader.fill(id_steps)) {
        return fail("its ids do not rise");
    }
    return reader.fill_blobs() ? reader.check() : fail("an entity refers to bytes that it does not have");
}

} // namespace lpl
