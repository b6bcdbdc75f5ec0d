#include "world/serial/entity_bundle.hpp"

#include "world/hash.hpp"

namespace lpl {

uint32_t Parcel::size() const {
    uint32_t count = 0;
    for (const Rows& some : rows) {
        count += some.size();
    }
    return count;
}

uint64_t Parcel::hash(const Schema& schema) const {
    uint64_t sum = relations.hash();
    for (const Rows& some : rows) {
        sum += hash_chunk(some.chunk(), schema);
    }
    return sum;
}

void write_parcel(ByteWriter& out, const Parcel& parcel, const Schema& schema) {
    write_rows(out, parcel.rows, schema);
    parcel.relations.save(out);
}

Result<Parcel> read_parcel(ByteReader& in, const RowTerms& terms) {
    Parcel parcel;
    if (Result<> read = read_rows(in, terms, parcel.rows); !read) {
        return std::unexpected(read.error());
    }
    parcel.relations.restore(in);
    if (!in.ok() || !relations_fit(parcel.relations, parcel.rows)) {
        return fail("its names and attachments do not fit its entities");
    }
    return parcel;
}

bool relations_fit(const Relations& relations, std::span<const Rows> rows) {
    const bool any = relations.entry_count() != 0;
    size_t found = 0;
    for (const Rows& some : rows) {
        for (uint32_t row = 0; row < some.size(); ++row) {
            const EntityId id = some.chunk()[column::id][row];
            const uint32_t links = any ? link_traits(relations, id) : 0;
            if ((some.chunk()[column::traits][row] & (trait::attached | trait::parent)) != links) {
                return false;
            }
            found += (links != 0 ? 1 : 0) + (any && !relations.name_of(id).empty() ? 1 : 0);
        }
    }
    return found == relations.entry_count();
}

} // namespace lpl
