// The client's side of `lplserverd ctl`.

#include "daemon/cli/commands.hpp"

#include "daemon/admin/socket.hpp"
#include "daemon/config/credentials.hpp"
#include "daemon/config/secret_file.hpp"
#include "daemon/config/settings_reader.hpp"
#include "daemon/output/console.hpp"
#include "daemon/output/json_output.hpp"
#include "text/printable.hpp"

#include <filesystem>

namespace lpl {
namespace {

/// The path of the daemon's socket. If neither a flag nor a setting gives it, it is where the systemd units
/// put it.
std::string socket_of(const CtlCommand& command, const Settings& settings) {
    if (command.socket || (!command.world && !settings.admin_socket.empty())) {
        return command.socket.value_or(settings.admin_socket);
    }
    // The systemd units name a world's settings file after the world.
    const std::string named =
        command.settings.file ? std::filesystem::path(*command.settings.file).stem() : "default";
    return fmt::format("/run/lplserverd/{}/admin.sock", command.world.value_or(named));
}

Result<> watch(const std::string& socket, std::span<const std::string> words, uint32_t timeout_seconds) {
    constexpr std::string_view clear_screen = "\x1b[H\x1b[J";
    for (;; sleep(1)) {
        const Result<> shown =
            then(ask_daemon(socket, words, false, timeout_seconds), [&](const std::string& text) {
                return print_raw(fmt::format("{}{}", clear_screen, printable_document(text)));
            });
        if (!shown) {
            return shown;
        }
    }
}

Result<> write_trace(const std::string& socket, const std::string& path, const CtlCommand& command) {
    if (Result<> replaceable = refuse_key_file(path); !replaceable) {
        return replaceable;
    }
    return then(ask_daemon(socket, std::array{std::string("trace")}, true, command.timeout_seconds),
                [&](const std::string& trace) {
                    return then(replace_secret_file(path, trace),
                                [&] { return print(Report().add("file", path).to_text(command.json)); });
                });
}

Result<> ask(const CtlCommand& command, const std::string& socket) {
    std::vector<std::string> words = command.words;
    if (command.key_file) {
        if (words != std::vector<std::string>{"reload"}) {
            return fail("--key-file goes only with 'reload'");
        }
        const Result<TokenKey> key = read_key_file(*command.key_file);
        if (!key) {
            return std::unexpected(key.error());
        }
        words.push_back(to_hex(*key));
    }
    if (words.front() == "top" && !command.json && isatty(STDOUT_FILENO) != 0) {
        return watch(socket, words, command.timeout_seconds);
    }
    if (words.front() == "trace" && words.size() == 2) {
        return write_trace(socket, words[1], command);
    }
    return then(ask_daemon(socket, words, command.json, command.timeout_seconds), print);
}

} // namespace

int run(const CtlCommand& command) {
    const auto loaded = read_settings(command.settings);
    if (!loaded) {
        return report(loaded.error());
    }
    const Result<> done = ask(command, socket_of(command, loaded->settings));
    if (!done && command.json) {
        exit_status(print(to_json(std::span(&done.error(), 1))));
    }
    return exit_status(done);
}

} // namespace lpl
