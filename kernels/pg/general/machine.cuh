// Running a script's instructions for one element. The generated text before this file defines
// `operate` and `reduce`.
#pragma once
#include "pg/fused/positions.cuh"

namespace pg {
struct Machine {
    const u64 *script;
    u32 words;
    u64 *cells;

    template <class T> PG_DEVICE T read(u32 word) const { return read_from<T>(script + word); }
    const pg_script_header header = read<pg_script_header>(0);
    const u32 rank = header.rank[0] + header.rank[1];

    PG_DEVICE u32 word_of_axis(u32 axis) const {
        return words_of<pg_script_header> + axis * words_of<Divisor<u64>>;
    }
    PG_DEVICE pg_script_reduction reduction(u32 number) const {
        return read<pg_script_reduction>(word_of_axis(rank) + number);
    }

    // x and y count the elements of their groups.
    PG_DEVICE void move_to(u64 x, u64 y) const {
        u64 flat = y;
#pragma unroll 1
        for (u32 axis = rank; axis--;) {
            const auto extent = read<Divisor<u64>>(word_of_axis(axis));
            flat = axis + 1 == header.rank[0] ? x : flat;
            const u64 outer = extent.quotient(flat);
            cells[axis] = flat - outer * extent.value;
            flat = outer;
        }
    }

    // Of the position with the steps from this word on.
    PG_DEVICE u64 product(u32 word) const {
        u64 sum = 0;
#pragma unroll 1
        for (u32 axis = 0; axis < rank; axis++)
            sum += cells[axis] * script[word + axis];
        return sum;
    }

    static PG_DEVICE u64 load_word(const u8 *from, u32 bytes, bool aligned) {
        if (aligned && bytes > 1)
            return bytes == 8   ? *(const u64 *)from
                   : bytes == 4 ? *(const u32 *)from
                                : *(const u16 *)from;
        u64 word = 0;
#pragma unroll 1
        while (bytes--)
            word = word << 8 | from[bytes];
        return word;
    }
    static PG_DEVICE void store_word(u8 *to, u32 bytes, bool aligned, u64 word) {
        if (aligned && bytes == 8)
            *(u64 *)to = word;
        else if (aligned && bytes == 4)
            *(u32 *)to = u32(word);
        else
#pragma unroll 1
            for (u32 i = 0; i < bytes; i++, word >>= 8)
                to[i] = u8(word);
    }

    PG_DEVICE void access(const pg_instruction &in) const {
        const auto operand = read<pg_script_operand>(in.rest);
        const bool indirect = in.opcode >= PG_DO_GATHER;
        u32 word = in.rest + words_of<pg_script_operand>;
        u64 offset = indirect ? cells[in.first] : product(word);
        bool inside = true;
#pragma unroll 1
        for (u32 i = 0; i < operand.bounds; i++) {
            const auto bound = read<pg_script_bound>(word += rank);
            const u64 c = bound.start + product(word += words_of<pg_script_bound>);
            inside &= c < u64(bound.extent);
            offset += bound.stride * bring_within<u64>(pg_boundary(bound.rule), c, bound.extent);
        }
        if (in.opcode == PG_DO_INSIDE || in.opcode == PG_DO_INDEX) {
            cells[in.target] = in.opcode == PG_DO_INSIDE ? inside : operand.start + offset;
            return;
        }
        const bool skips =
            indirect ? i64(offset) == PG_NOWHERE : operand.is_conditional && u8(cells[in.first]);
        const u32 bytes = operand.bytes < 8 ? operand.bytes : 8;
#pragma unroll 1
        for (u32 i = 0; 8 * i < operand.bytes; i++) {
            u8 *address = (u8 *)(operand.start + offset + 8 * i);
            if (in.opcode == PG_DO_LOAD || in.opcode == PG_DO_GATHER) {
                const u64 value = skips ? 0 : load_word(address, bytes, operand.aligned);
                cells[in.target + i] = operand.is_bool ? value != 0 : value;
            } else if (!skips) {
                store_word(address, bytes, operand.aligned, cells[in.second + i]);
            }
        }
    }

    PG_DEVICE void take_or_give_result(const pg_instruction &in, u32 lane) const {
        const pg_script_reduction r = reduction(in.rest);
        const bool takes = in.opcode == PG_DO_TAKE;
        const u32 own = (takes || header.along_y) && r.lanes > 1 ? lane : 0;
        u64 *reducer = cells + r.first_cell + own * r.cells;
        reduce(r.opcode, takes ? TAKE : RESULT, takes ? reducer : cells + in.target,
               takes ? cells + in.first : reducer, i64(cells[in.second]));
    }

    PG_DEVICE void run(u32 stage, u32 lane) const {
        u64 record = 0;
#pragma unroll 1
        for (u32 word = header.first_instruction; word < words; word++) {
            const auto in = read<pg_instruction>(word);
            if (!(in.stages >> stage & 1))
                continue;
            if (in.opcode >= PG_FIRST_OPCODE) {
                Call call = {cells, in, record, cells[in.first], cells[in.second], 0};
                operate(call);
                cells[in.target] = call.result;
            } else if (in.opcode <= PG_DO_SCATTER) {
                access(in);
            } else if (in.opcode == PG_DO_SCALAR) {
                cells[in.target] = script[in.rest];
                cells[in.target + in.first] = script[in.rest + in.first];
            } else if (in.opcode == PG_DO_RECORD) {
                record = script[in.rest];
            } else {
                take_or_give_result(in, lane);
            }
        }
    }
};
} // namespace pg
