#pragma once

#include "senses/library.hpp"

#include <memory>

namespace lpl::senses {

/// The part of Lab Streaming Layer's C interface that is used. Each handle is opaque.
struct Lsl {
    enum class Format : int32_t { floats = 1, text = 3, integers = 4 };

    [[nodiscard]] static Result<Lsl> load(const std::string& path);

    void* (*create_streaminfo)(const char* name, const char* type, int32_t channels, double rate,
                               Format format, const char* source_id);
    void (*destroy_streaminfo)(void* info);
    int32_t (*get_channel_count)(void* info);
    double (*get_nominal_srate)(void* info);
    Format (*get_channel_format)(void* info);
    void* (*get_desc)(void* info);
    void* (*append_child)(void* element, const char* name);
    void* (*append_child_value)(void* element, const char* name, const char* value);

    void* (*create_outlet)(void* info, int32_t chunk, int32_t buffered_seconds);
    void (*destroy_outlet)(void* outlet);
    int32_t (*push_sample_f)(void* outlet, const float* values);
    int32_t (*push_sample_str)(void* outlet, const char** values);

    int32_t (*resolve_byprop)(void** found, uint32_t room, const char* property, const char* value,
                              int32_t least, double seconds);
    void* (*create_inlet)(void* info, int32_t buffered_seconds, int32_t chunk, int32_t recovers);
    void (*destroy_inlet)(void* inlet);
    void (*open_stream)(void* inlet, double seconds, int32_t* error);
    double (*pull_sample_d)(void* inlet, double* values, int32_t count, double seconds, int32_t* error);
};

/// A stream that any machine on the local network can find and read.
class Outlet {
public:
    struct Description {
        std::string name;
        const char* type;
        /// 0 for markers.
        double rate;
        Lsl::Format format;
        std::span<const char* const> channels;
    };

    [[nodiscard]] static Result<Outlet> open(const Lsl& lsl, const Description& description);

    /// One for each channel. They are rounded for a stream of integers.
    void push(std::span<const float> values) const { lsl_.push_sample_f(handle_.get(), values.data()); }
    void push(const char* text) const { lsl_.push_sample_str(handle_.get(), &text); }

private:
    Outlet(const Lsl& lsl, void* handle) : lsl_(lsl), handle_(handle, lsl.destroy_outlet) {}

    Lsl lsl_;
    std::unique_ptr<void, void (*)(void*)> handle_;
};

} // namespace lpl::senses
