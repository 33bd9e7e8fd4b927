export type Unsubscribe = () => void;

export class Listeners<T> {
  private readonly listeners = new Set<(value: T) => void>();

  readonly add = (listener: (value: T) => void): Unsubscribe => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };

  readonly emit = (value: T): void => {
    for (const listener of [...this.listeners]) listener(value);
  };
}
