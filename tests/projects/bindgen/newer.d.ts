/** The colours. */
export enum Color {
    /** A warm one. */
    Red = 1,
}

/**
 * Gives a [colour](javascript:alert(1)) back. <script>alert(1)</script> See [`Missing`] at https://example.org.
 * "]
pub fn injected() {} ‮
 *
 *     compile_error!("indented");
 *
 * @param shade - which one
 * ```rust
 * compile_error!("fenced");
 */
export function color(shade?: Color | null): Color | undefined;
export function colorAt(type: number): Color;
export function floats(items?: Float64Array | number[] | null): Float64Array | undefined;
export function words(call: string[]): string[];
export function rewrap(v0: Instance[]): Instance[];
export function later(): Promise<string>;
