// tinyobjloader is not used here. Its numbers pass through pow(), which differs between C libraries, and it
// takes a damaged number for zero.

#include "level/import/obj.hpp"

#include "core/parsing/spelling.hpp"
#include "level/import/polygon.hpp"
#include "text/unicode.hpp"

#include <algorithm>
#include <cmath>

namespace lpl::import {
namespace {

constexpr size_t max_obj_vertices = 3 * LevelBuilder::max_mesh_triangles;

/// Splits the text into statements, and those into words. A backslash at a line's end joins it to the next.
class Statements {
public:
    explicit Statements(std::string_view text) : at_(text.data()), end_(text.data() + text.size()) {}

    /// Goes to the start of the next, if there is one.
    bool next() {
        if (line_ != 0) {
            while (!word().empty()) {
            }
            while (at_ != end_ && !is_line_end(*at_)) {
                ++at_;
            }
        }
        pass_line_end();
        return at_ != end_;
    }

    /// Empty at the end of the statement.
    std::string_view word() {
        for (;;) {
            while (at_ != end_ && is_blank(*at_)) {
                ++at_;
            }
            if (!is_joint()) {
                break;
            }
            ++at_;
            pass_line_end();
        }
        const char* const start = at_;
        while (at_ != end_ && !is_blank(*at_) && !is_line_end(*at_) && !is_comment(start) && !is_joint()) {
            ++at_;
        }
        return {start, at_};
    }

    [[nodiscard]] uint64_t line() const { return line_; }

private:
    static bool is_blank(char byte) { return byte == ' ' || byte == '\t'; }
    static bool is_line_end(char byte) { return byte == '\n' || byte == '\r'; }
    [[nodiscard]] bool is_joint() const { return end_ - at_ >= 2 && *at_ == '\\' && is_line_end(at_[1]); }

    /// Microsoft's C library has written NaN as "-1.#IND", which must not pass for a number and a comment.
    [[nodiscard]] bool is_comment(const char* word_start) const {
        return *at_ == '#' && (at_ == word_start || at_[-1] != '.');
    }

    void pass_line_end() {
        if (line_++ != 0 && at_ != end_) {
            at_ += end_ - at_ >= 2 && at_[0] == '\r' && at_[1] == '\n' ? 2 : 1;
        }
    }

    const char* at_;
    const char* end_;
    uint64_t line_ = 0;
};

template <class Number>
std::optional<Number> parse_number(std::string_view word) {
    word.remove_prefix(word.starts_with('+') ? 1 : 0);
    Number value{};
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    return error == std::errc{} && end == word.data() + word.size() ? std::optional(value) : std::nullopt;
}

std::string quoted_word(std::string_view word) {
    return fmt::format("'{}'", printable(word.substr(0, 40)));
}

/// The role of the faces that follow: that of their object, or of their group in it.
class Grouping {
public:
    /// Returns whether the statement starts another object or group.
    bool read(std::string_view keyword, Statements& statement) {
        if (keyword != "o" && keyword != "g") {
            return false;
        }
        std::string name;
        for (std::string_view word = statement.word(); !word.empty(); word = statement.word()) {
            name.append(name.empty() ? "" : " ").append(word);
        }
        // The groups of a marker are one marker.
        const bool goes_on = keyword == "g" && object_ == Role::spawn_point;
        group_ = role_of(name);
        object_ = keyword == "o" ? group_ : object_;
        return !goes_on;
    }

    [[nodiscard]] Role role() const { return std::max(object_, group_); }

private:
    Role object_ = Role::solid;
    Role group_ = Role::solid;
};

// Reads in two passes, since a face may name a vertex that comes later in the file.
class ObjReader {
public:
    explicit ObjReader(ModelSink& sink) : sink_(sink) {}

    /// The first pass, which also counts the triangles.
    Result<> read_vertices(Statements& statement) {
        Grouping grouping;
        while (statement.next()) {
            const std::string_view keyword = statement.word();
            if (keyword == "v") {
                if (Result<> read = read_vertex(statement); !read) {
                    return read;
                }
            } else if (keyword == "f" && grouping.role() == Role::solid) {
                for (size_t corners = 1; !statement.word().empty(); ++corners) {
                    triangles_ += corners > 2 ? 1 : 0;
                }
            } else if (keyword == "surf") {
                return fail("free-form surfaces are not supported (export the model as polygons)");
            } else if (keyword.starts_with("v\u00a0") || keyword.starts_with("f\u00a0")) {
                return fail("this line has a no-break space in it (replace it with a plain one)");
            } else {
                grouping.read(keyword, statement);
            }
        }
        return {};
    }

    [[nodiscard]] uint64_t triangles() const { return triangles_; }

    Result<> read_faces(Statements& statement) {
        Grouping grouping;
        size_t vertices_before = 0;
        while (statement.next()) {
            const std::string_view keyword = statement.word();
            Result<> read;
            if (keyword == "v") {
                if (grouping.role() == Role::spawn_point) {
                    own_vertices_.include(vertices_[vertices_before]);
                }
                ++vertices_before;
            } else if (keyword == "f") {
                read = then(read_face(statement, vertices_before), [&] { return add_face(grouping.role()); });
            } else if (grouping.read(keyword, statement)) {
                read = end_marker();
            }
            if (!read) {
                return read;
            }
        }
        return end_marker();
    }

private:
    struct Extent {
        void include(Point point) {
            for (int axis = 0; axis < 3; ++axis) {
                min[axis] = empty ? point[axis] : std::min(min[axis], point[axis]);
                max[axis] = empty ? point[axis] : std::max(max[axis], point[axis]);
            }
            empty = false;
        }

        bool empty = true;
        Point min;
        Point max;
    };

    Result<> read_vertex(Statements& statement) {
        if (vertices_.size() == max_obj_vertices) {
            return fail("it has more than {} vertices (export a simpler mesh for collision)",
                        max_obj_vertices);
        }
        Point& vertex = vertices_.emplace_back();
        for (int axis = 0; axis < 3; ++axis) {
            const std::string_view word = statement.word();
            const std::optional<double> value = parse_number<double>(word);
            if (word.empty()) {
                return fail("a vertex needs three numbers (the file may be cut short: export it again)");
            }
            if (!value) {
                return fail("{} is not a number ({})", quoted_word(word),
                            word.contains(',') ? "write a decimal point, and spaces between numbers"
                                               : "export the model again");
            }
            if (!std::isfinite(*value)) {
                return fail("a vertex is NaN or infinite (repair the mesh, and export it again)");
            }
            vertex[axis] = *value;
        }
        return {};
    }

    Result<> read_face(Statements& statement, size_t vertices_before) {
        face_.clear();
        for (std::string_view word = statement.word(); !word.empty(); word = statement.word()) {
            const std::optional<int64_t> number = parse_number<int64_t>(word.substr(0, word.find('/')));
            if (!number) {
                return fail("{} is not the number of a vertex (export the model again)", quoted_word(word));
            }
            // Zero and what lies before the first wrap around.
            const size_t index = static_cast<size_t>(*number) + (*number < 0 ? vertices_before : SIZE_MAX);
            if (index >= vertices_.size()) {
                return fail(
                    "vertex {} is out of range: there are {}, counted from 1 (export the model again)",
                    *number, *number < 0 ? vertices_before : vertices_.size());
            }
            if (face_.size() == Triangulator::max_corners) {
                return fail("a face has more than {} corners (export the model as triangles)",
                            Triangulator::max_corners);
            }
            face_.push_back(vertices_[index]);
        }
        if (face_.size() < 3) {
            return fail("a face needs three corners (the file may be cut short: export it again)");
        }
        return {};
    }

    Result<> add_face(Role role) {
        if (role == Role::spawn_point) {
            std::ranges::for_each(face_, [&](Point corner) { own_faces_.include(corner); });
        } else if (role == Role::solid) {
            for (const auto& [a, b, c] : triangulator_.cut(face_)) {
                if (Result<> added = sink_.add_triangle(face_[a], face_[b], face_[c]); !added) {
                    return added;
                }
            }
        }
        return {};
    }

    /// An object has no origin, so a marker stands for the middle of its underside.
    Result<> end_marker() {
        const Extent marker = own_faces_.empty ? own_vertices_ : own_faces_;
        own_faces_ = own_vertices_ = {};
        const Point middle = (marker.min + marker.max) * 0.5;
        return marker.empty ? Result<>() : sink_.add_spawn_point({middle.x, marker.min.y, middle.z});
    }

    ModelSink& sink_;
    std::deque<Point> vertices_;
    uint64_t triangles_ = 0;
    std::vector<Point> face_;
    Triangulator triangulator_;
    /// Of the marker that is being read.
    Extent own_faces_;
    Extent own_vertices_;
};

} // namespace

Result<> read_obj(std::string_view bytes, std::string_view name, ModelSink& sink) {
    std::string storage;
    const std::optional<std::string_view> text = as_utf8(bytes, storage);
    if (!text) {
        return fail("{}: it is not text, so it is damaged or no OBJ file (export the model again)", name);
    }
    ObjReader reader(sink);
    Statements first(*text);
    if (const Result<> read = reader.read_vertices(first); !read) {
        return fail("{}:{}: {}", name, first.line(), read.error().message);
    }
    if (const Result<> fits = sink.expect(reader.triangles()); !fits) {
        return fail("{}: {}", name, fits.error().message);
    }
    Statements second(*text);
    if (const Result<> read = reader.read_faces(second); !read) {
        return fail("{}:{}: {}", name, second.line(), read.error().message);
    }
    return {};
}

} // namespace lpl::import
