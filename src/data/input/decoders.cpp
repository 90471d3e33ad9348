#include <iconv.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <span>
#include <utility>

#include "data/input/byte_stream.hpp"

namespace descend {
namespace {

/// Drives a decoder. `step(in, out, ended)` drops from each span what it has used, and says whether
/// the input may end there. Once it has `ended`, a decoder gives what it has held back.
template <class Step>
ByteStream decoded_by(ByteStream input, Step step) {
  constexpr Index refill_bytes = 64 << 10;
  const Origin origin = input.origin();
  return {origin,
          [input = std::move(input), step, buffer = std::string(), used = Index{0}, may_end = true,
           ended = false](char* bytes, Index count) mutable -> Index {
            for (;;) {
              std::span<char> in = std::span(buffer).subspan(used);
              std::span<char> out(bytes, count);
              const bool at_boundary = step(in, out, ended);
              const Index taken = std::ssize(buffer) - used - std::ssize(in);
              const Index made = count - std::ssize(out);
              used += taken;
              if (taken > 0 || made > 0) may_end = at_boundary;
              if (made > 0) return made;
              if (taken > 0) continue;

              buffer.erase(0, std::exchange(used, 0));
              const Index left = std::ssize(buffer);
              buffer.resize(left + refill_bytes);
              buffer.resize(left + input.read(buffer.data() + left, refill_bytes));
              if (std::ssize(buffer) > left || !std::exchange(ended, true)) continue;
              if (may_end && left == 0) return 0;
              refuse_input(input.origin().name,
                           "the file is cut short. Copy or download it again.");
            }
          }};
}

ByteStream gunzipped(ByteStream input) {
  const std::shared_ptr<z_stream> state(new z_stream{}, [](z_stream* stream) {
    ::inflateEnd(stream);
    delete stream;
  });
  if (::inflateInit2(state.get(), MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  const std::string name = input.origin().name;
  return decoded_by(
      std::move(input), [state, name](std::span<char>& in, std::span<char>& out, bool) {
        // Tapes and some archivers pad a file with zeros after a member.
        if (state->total_in == 0 && !in.empty() && in[0] == 0) {
          in = {std::ranges::find_if(in, [](char byte) { return byte != 0; }), in.end()};
          return true;
        }
        state->next_in = reinterpret_cast<Bytef*>(in.data());
        state->avail_in = in.size();
        state->next_out = reinterpret_cast<Bytef*>(out.data());
        state->avail_out = out.size();
        const int status = ::inflate(state.get(), Z_NO_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
          refuse_input(name, "the gzip data is damaged ({}). Copy or download it again.",
                       state->msg != nullptr ? state->msg : ::zError(status));
        in = in.last(state->avail_in);
        out = out.last(state->avail_out);
        if (status == Z_STREAM_END) ::inflateReset(state.get());  // Another member may follow.
        return status == Z_STREAM_END;
      });
}

ByteStream unzstded(ByteStream input) {
  const std::shared_ptr<ZSTD_DCtx> state(::ZSTD_createDCtx(), ::ZSTD_freeDCtx);
  if (!state) throw std::bad_alloc();
  // For zstd --long. Only the part of the window that the data fills takes memory.
  ::ZSTD_DCtx_setParameter(state.get(), ZSTD_d_windowLogMax,
                           ::ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  const std::string name = input.origin().name;
  return decoded_by(std::move(input), [state, name](std::span<char>& in, std::span<char>& out,
                                                    bool) {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t status = ::ZSTD_decompressStream(state.get(), &to, &from);
    if (::ZSTD_isError(status) != 0)
      refuse_input(name, "the zstd data cannot be unpacked ({}). Try zstd -dc, piped to descend.",
                   ::ZSTD_getErrorName(status));
    in = in.subspan(from.pos);
    out = out.subspan(to.pos);
    return status == 0;
  });
}

}  // namespace

OpenedFile unpacked(OpenedFile file) {
  const std::string_view magic = file.bytes.peek(4);
  // The third byte keeps a .safetensors file, which starts with a length, from passing for gzip.
  const bool is_gzip = magic.starts_with("\x1f\x8b\x08");
  // pzstd opens with a skippable frame.
  if (!is_gzip && magic != "\x28\xb5\x2f\xfd" && magic != "\x50\x2a\x4d\x18") return file;
  file.bytes = is_gzip ? gunzipped(std::move(file.bytes)) : unzstded(std::move(file.bytes));
  file.whole.reset();
  return file;
}

ByteStream as_utf8(ByteStream input, const std::string& encoding) {
  if (encoding == "UTF-8") return input;
  iconv_t opened = ::iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1)
    refuse("--encoding={} is unknown. iconv -l lists the names.", encoding);
  const std::shared_ptr<void> state(opened, ::iconv_close);
  const std::string name = input.origin().name;
  // iconv writes whole characters only, so it gets room of its own, whatever is asked for.
  return decoded_by(std::move(input), [state, name, encoding, converted = std::string()](
                                          std::span<char>& in, std::span<char>& out,
                                          bool ended) mutable {
    if (converted.empty() && (!in.empty() || ended)) {
      converted.resize(2 * in.size() + 16);
      char* from =
          in.empty() ? nullptr : in.data();  // Null flushes a letter that awaited an accent.
      char* to = converted.data();
      std::size_t unread = in.size();
      std::size_t room = converted.size();
      if (::iconv(state.get(), &from, &unread, &to, &room) == std::size_t(-1) && errno == EILSEQ)
        refuse_input(name, "the text is not valid {}. Pass another --encoding.", encoding);
      in = in.last(unread);
      converted.resize(converted.size() - room);
    }
    const std::size_t copied = converted.copy(out.data(), out.size());
    converted.erase(0, copied);
    out = out.subspan(copied);
    return true;
  });
}

}  // namespace descend
