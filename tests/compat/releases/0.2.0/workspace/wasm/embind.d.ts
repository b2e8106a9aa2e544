/** A round shape. */
export class Circle {
  constructor(radius: number);
  /**
   * A larger one. *\/ compile_error!("docs became code");
   * ```
   * compile_error!("docs became a test");
   * ```
   */
  scaled(type: number): Circle;
}

export interface MainModule {
  copyOf(data: string): Uint8Array | null;
}
