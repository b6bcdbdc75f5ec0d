#pragma once

#include "core/bytes.hpp"
#include "sim/frame.hpp"

namespace lpl {

/// Of a page or a level it writes only the name.
void write_frame(ByteWriter& out, const Frame& frame);
/// Replaces the frame. Each page that was not lost gets `placeholder` for its parcel, and a change of level
/// has no level yet.
void read_frame(ByteReader& in, Frame& frame, const std::shared_ptr<const EntityBundle>& placeholder);

} // namespace lpl
