#pragma once

// What the commands that carry text, bytes and arrays do. All need the world to themselves.

#include "plugin_host/game/command_buffer.hpp"

namespace lpl {

/// Why the field cannot take these bytes, whole or at `offset`. Empty if it can.
[[nodiscard]] std::string_view bytes_fault(const Field& field, uint32_t offset, ByteView bytes);

/// The entity must have the field's component, and the bytes no fault. With `undo`, it notes what it
/// overwrites. Returns the id that the field had.
BlobId write_bytes(World& world, const Field& field, EntityRow entity, uint32_t offset, ByteView bytes,
                   Scratch<Overwritten>* undo);

/// Counts what the request adds to the world's text, bytes and arrays. False if there is no room for that.
[[nodiscard]] bool admit_growth(Admission& admission, const Simulation& simulation,
                                const Declarations& declarations, EntityId target, const Request& request);

// Each of these is false if the command cannot be applied, such as when a part of its value is missing.

bool add_part(BlobPool& blobs, const plugin_edit::Part& part);
bool set_bytes(World& world, const Declarations& declarations, EntityRow entity,
               plugin_edit::SetBytes change);
bool update_bytes(Simulation& simulation, plugin_edit::UpdateBytes change, bool is_provisional_update);

/// For a node of a mesh: shows its own game a change to a table's bytes or group, until all nodes apply it.
void preview_table_edit(Simulation& simulation, const Request& request);

/// False if the request is one of these commands, and no game could have given it.
[[nodiscard]] bool is_sound_bytes_edit(const Declarations& declarations, const Request& request);

} // namespace lpl
